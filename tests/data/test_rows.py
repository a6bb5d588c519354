"""Weights, interventions, covariates, gaps and transforms."""

import json
from statistics import NormalDist

import numpy as np
import pytest

from ordermcmc.core.errors import InputError
from ordermcmc.data import dataset_from_arrays, dataset_to_arrays


@pytest.mark.parametrize("options", [{}, {"bins": 3}, {"transform": "rank-normal"}])
def test_weights_encode_as_repeated_rows_do(options, table, read):
    counts = np.where(table.city == "Köln", 0, np.arange(40) % 3 + 1)
    weighted = read(table.assign(n=counts), weights="n", **options)
    repeated = read(table.loc[table.index.repeat(counts)], **options)
    assert weighted.weights.tolist() == counts[counts > 0].tolist()
    for short, long in zip(weighted.columns, repeated.columns, strict=True):
        assert short.levels == long.levels
        assert np.allclose(np.repeat(short.values, counts[counts > 0]), long.values)


@pytest.mark.parametrize("weight", [-1, "", "many", "inf"])
def test_a_bad_weight_is_named(weight, with_x):
    with pytest.raises(InputError, match=f"'x' has '{weight}' in row 3"):
        with_x([1, weight], weights="x")


def test_interventions(with_x):
    cells = ["", "mass", "smoker; score", "NA", "city"]
    dataset = with_x(cells, interventions="x", ignore="city")
    assert dataset.names == ("smoker", "mass", "score", "income")
    expected = [[0, 0, 1, 0, 0], [0, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 0, 0]]
    assert np.array_equal(dataset.intervened, np.tile(expected, 8))
    assert not dataset.missing_cells
    with pytest.raises(InputError, match=r"row 3.*Did you mean 'mass'"):
        with_x(["", "Mass"], interventions="x")


@pytest.mark.parametrize("cells", [["", "mass"], ["none", "mass", "city"], ["mass;city", "score"]])
def test_a_column_of_column_names_asks_for_the_option(cells, with_x):
    with pytest.raises(InputError, match=r"`interventions='x'.*`categorical='x'"):
        with_x(cells)
    assert with_x([*cells, "income"], categorical="x").names[-1] == "x"


def test_labels_that_are_names_by_chance_are_labels(read, with_x):
    assert read("A,B,C\nx,A,A\ny,B,B\nx,A,\ny,B,A\n", header=True).names == ("A", "B", "C")
    assert "`interventions" in with_x(["mass", "city"]).warnings[0]


def test_a_row_does_not_count_for_the_variable_that_was_set(with_x, table):
    dataset = with_x(["", "mass"], interventions="x", weights="score", covariate="city")
    assert dataset.row_weights(dataset.index("mass")).tolist() == list(table.score * ([1, 0] * 20))
    for other in (None, dataset.index("smoker"), len(dataset.all_columns) - 1):
        assert dataset.row_weights(other).tolist() == list(table.score)


def test_interventions_name_numbered_columns(read):
    dataset = read("2,1,set\na,b,\nb,a,1.0\na,a,2\n", interventions="set")
    assert dataset.intervened.tolist() == [[False, False, True], [False, True, False]]


def test_a_covariate_is_not_a_variable(table, read):
    dataset = read(table, covariate=["city", "mass"])
    assert dataset.names == ("smoker", "score", "income")
    assert [column.kind for column in dataset.covariates] == ["categorical", "continuous"]


def test_drop_equals_the_table_without_those_rows(table, read):
    full = table.assign(n=np.arange(40) + 0.5, set=["", "mass"] * 20, note="")
    full["in_köln"] = full.city == "Köln"
    gappy = full.assign(mass=full.mass.mask(full.in_köln))
    dropped = read(gappy, missing="drop", weights="n", interventions="set")
    expected = read(full[~full.in_köln], weights="n", interventions="set")
    assert dropped.fingerprint() == expected.fingerprint()
    assert (dropped.rows_read, dropped.missing_cells) == (40, {"mass": full.in_köln.sum()})
    assert "Dropped" in dropped.warnings[0]


def test_drop_refuses_to_leave_nothing(read):
    with pytest.raises(InputError, match="leaves 0 of 8 rows"):
        read("a,b\n" + "x,\ny,\n,x\n,y\n" * 2, missing="drop")


def test_category_makes_one_last_level_of_all_gaps(with_x):
    dataset = with_x(["y", "?", "", "y"], missing="category")
    assert dataset.columns[-1].levels == ("y", "(missing)")
    assert dataset.columns[-1].values[:4].tolist() == [0, 1, 1, 0]
    assert not dataset.has_gaps
    assert with_x([1, 2, 3, 4, ""], missing="category").columns[-1].kind == "categorical"
    with pytest.raises(InputError, match=r"'x' is continuous.*`bins"):
        with_x([0.5, 1.5, ""], missing="category")


def test_rank_normal_scores_ties_alike_and_keeps_gaps(with_x):
    column = with_x([0.1, 7.5, 7.5, 1e6, ""], transform="rank-normal").columns[-1]
    expected = [NormalDist().inv_cdf(share) for share in (1 / 8, 1 / 2, 1 / 2, 7 / 8)]
    assert column.values[:5] == pytest.approx([*expected, np.nan], nan_ok=True)
    assert column.in_original_units(column.values[:4]) == pytest.approx([0.1, 7.5, 7.5, 1e6])


def test_bins_have_equal_counts_unless_ties_forbid(table, with_x):
    dataset = with_x([0] * 36 + [0.5, 1.5, 2.5, 3.5], bins=4)
    mass, tied = dataset.columns[2], dataset.columns[-1]
    assert mass.kind == "ordinal"
    assert mass.values[np.argsort(table.mass)].tolist() == np.repeat(range(4), 10).tolist()
    assert (tied.levels, np.bincount(tied.values).tolist()) == (("≤0", ">0"), [36, 4])


@pytest.mark.parametrize("options", [{"bins": 3}, {"transform": "rank-normal"}])
def test_a_dataset_survives_storing(options, with_x):
    dataset = with_x(["", "mass"], interventions="x", weights="score", covariate="city", **options)
    description, arrays = dataset_to_arrays(dataset)
    restored = dataset_from_arrays(json.loads(json.dumps(description)), arrays)
    assert restored.fingerprint() == dataset.fingerprint()
    for new, old in zip(restored.columns, dataset.columns, strict=True):
        np.testing.assert_equal(vars(new), vars(old))


def test_weights_that_sum_to_one_count_as_their_effective_rows(table, read):
    dataset = read(table.assign(w=np.resize([1, 3], 40) / 80), weights="w")
    assert dataset.weights[:2] == pytest.approx([0.4, 1.2]) and "32 rows" in dataset.warnings[0]
    assert read(table.assign(w=0.5), weights="w").weights.sum() == 20
