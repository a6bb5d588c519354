"""Rows that sum other rows up."""

import numpy as np
import pandas as pd
import pytest

from ordermcmc.data import read_dataset, read_like


def rows_of(table, decimals=9, **statistics):
    """A row for each statistic, with its keyword as the label."""
    rows = table.select_dtypes("number").agg(list(statistics.values())).round(decimals)
    return rows.assign(smoker=list(statistics))


def by_group(table, summary):
    parts = [part for _, group in table.groupby("city") for part in (group, summary(group))]
    return pd.concat(parts)


ADDITIONS = {
    "mean and deviation": lambda t: pd.concat([t, rows_of(t, 2, Moyenne="mean", ET="std")]),
    "whole means": lambda t: pd.concat([t, rows_of(t, 0, Medel="mean")]),
    "median": lambda t: pd.concat([t, rows_of(t, Mediana="median")]),
    "count first": lambda t: pd.concat([t, rows_of(t, 1, n="count", M="mean", SE="sem")]),
    "range": lambda t: pd.concat([t, rows_of(t, Lo="min", Hi="max")]),
    "describe": lambda t: pd.concat([t, t.describe()]),
    "describe all": lambda t: pd.concat([t, t.describe(include="all")]),
    "total on top": lambda t: pd.concat([rows_of(t, 合計="sum"), t])[t.columns],
    "subtotals": lambda t: by_group(t, lambda group: rows_of(group, Teilsumme="sum")),
    "group means": lambda t: by_group(t, lambda group: rows_of(group, 2, M="mean", SD="std")),
    "grand total": lambda t: pd.concat(
        [by_group(t, lambda group: rows_of(group, Sub="sum")), rows_of(t, All="sum")]
    ),
    "subtotals on top": lambda t: by_group(t[::-1], lambda g: rows_of(g, Sub="sum"))[::-1],
}


@pytest.mark.parametrize("addition", ADDITIONS)
def test_they_are_passed_over_and_named(addition, table, read):
    table = table.sort_values("city", ascending=addition != "subtotals on top", kind="stable")
    summed = ADDITIONS[addition](table)
    for dataset in (read(summed), read_dataset(summed)):
        assert dataset.fingerprint() == read(table).fingerprint()
        assert "Passed over row" in dataset.warnings[0]


@pytest.mark.parametrize("statistics", [["sum"], ["mean"], ["mean", "std"], ["median"]])
def test_in_a_frame_of_numbers(statistics, table):
    numbers = table[["mass", "score", "income"]].astype(float)
    summed = numbers.copy()
    for statistic in statistics:
        summed.loc[statistic] = summed.agg(statistic)
    assert read_dataset(summed).fingerprint() == read_dataset(numbers).fingerprint()


def test_without_any_label(table, read):
    numbers = table[["mass", "score", "income"]]
    assert read(pd.concat([numbers, numbers.describe()])).rows == 40


def test_counts_under_labels(table, read):
    assert read(table[["smoker", "city"]].to_csv(index=False) + "Anzahl,40\n").rows == 40


def test_a_group_of_one_row(table, read):
    table.loc[0, "city"] = "Aachen"
    assert read(by_group(table, lambda group: rows_of(group, Sub="sum"))).rows == 40


def test_a_label_alone_makes_no_total(table, read):
    table.loc[39, "smoker"] = "Average"
    assert read(table).rows == 40


def test_they_can_be_kept(table, read):
    assert read(pd.concat([table, rows_of(table, Mean="mean")]), keep_rows=True).rows == 41


def test_every_new_row_is_kept(table, read, saved):
    graded = table.assign(smoker=["Good", "Average"] * 20)
    new = pd.concat([graded[::2], rows_of(graded[::2], 0, Average="mean")])
    assert read_like(saved(new, "new.csv"), read(graded)).rows == 21


@pytest.mark.parametrize(
    "draw",
    [
        lambda random, shape: random.integers(1, 6, shape),
        lambda random, shape: random.poisson(0.7, shape),
        lambda random, shape: random.normal(size=shape).round(1),
        lambda random, shape: np.sort(random.lognormal(0, 2, shape).round(2), axis=0),
        lambda random, shape: random.normal(size=shape).repeat(2, axis=0),
    ],
)
def test_rows_of_data_are_not_taken_for_them(draw):
    random = np.random.default_rng(0)
    for _ in range(60):
        frame = pd.DataFrame(draw(random, (random.integers(15, 80), random.integers(2, 8))))
        frame["arm"] = random.choice(["a", "b", "c", ""], len(frame), p=[0.5, 0.44, 0.03, 0.03])
        assert read_dataset(frame).rows == len(frame)
