import numpy as np
import pandas as pd
import pytest

from ordermcmc.core.errors import InputError
from ordermcmc.data import read_dataset, read_like


@pytest.mark.parametrize("options", [{}, {"bins": 3}, {"transform": "rank-normal"}])
@pytest.mark.parametrize("rows", [[7], [30, 2, 2]])
def test_some_rows_get_the_encoding_of_all(options, rows, table, read, saved):
    dataset = read(table, covariate="city", **options)
    expected = dataset.to_frame().iloc[rows].reset_index(drop=True)
    new = table.iloc[rows, ::-1].assign(extra="anything")
    for source in (new, saved(new), saved("Title\n" + new.to_csv(sep=";", decimal=","), "eu.csv")):
        assert read_like(source, dataset).to_frame().equals(expected)


def test_gaps_and_absent_columns_lose_no_row(table, read, saved):
    dataset = read(table)
    new = read_like(saved("Smoker,score\nYES,2.0\n,\n\nno,?\n,\n"), dataset, skip=["city"])
    assert new.columns[0].values.tolist() == [1, -1, 0, -1]
    assert new.columns[3].values.tolist() == [1, -1, -1, -1]
    assert np.isnan(new.columns[2].values).all()
    assert "lack 'mass', 'income':" in new.warnings[0]


def test_missing_codes_and_the_gap_level_are_remembered(with_x):
    dataset = with_x([1, 2, -9], missing_code="x=-9", missing="category")
    assert read_like({"x": [2, -9, None]}, dataset).columns[-1].values.tolist() == [1, 2, 2]
    assert read_like({"score": [1]}, dataset).columns[-1].values.tolist() == [-1]


def test_a_single_row_may_bear_a_unit(table, read):
    assert read_like({"mass": ["71.5 kg"]}, read(table)).columns[2].values.tolist() == [71.5]


def test_genotypes_keep_their_case(with_x):
    dataset = with_x(["AA", "Aa", "aa"])
    assert read_like({"x": ["aa", "AA"]}, dataset).columns[-1].values.tolist() == [2, 0]
    with pytest.raises(InputError, match="'aA'"):
        read_like({"x": ["aA"]}, dataset)


def test_an_array_is_matched_by_its_column_numbers():
    codes = np.array([[0, 5], [1, 6], [1, 5]])
    new = read_like(codes[1:2], read_dataset(codes))
    assert [column.values.tolist() for column in new.columns] == [[1], [1]]


def test_a_run_without_a_header_reads_rows_without_one(table, read, saved):
    dataset = read(table.to_csv(header=False, index=False))
    for count in (1, 2, 40):
        new = read_like(saved(table[:count].to_csv(header=False, index=False)), dataset)
        assert new.to_frame().equals(dataset.to_frame()[:count])


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"city": ["Köln", "Bern"]}, "'city' has 'Bern' in row 2.*'Köln'"),
        ({"score": [6]}, "'score' has '6' in row 1"),
        ({"mass": ["heavy"]}, "'mass' has 'heavy' in row 1"),
        ({"other": [1]}, "none of the run's columns"),
        ({"mass": []}, "no rows"),
    ],
)
def test_what_cannot_be_encoded_is_named(new, message, table, read):
    with pytest.raises(InputError, match=message):
        read_like(pd.DataFrame(new), read(table))


def test_bins_and_the_gap_level_are_known_by_their_labels(with_x):
    dataset = with_x([0.5, 1.5, 2.5, 3.5, ""], bins=3, missing="category")
    assert read_like(dataset.to_frame(), dataset).fingerprint() == dataset.fingerprint()
    cells = [dataset.columns[-1].levels[2], "0.1", "(missing)"]
    assert read_like({"x": cells}, dataset).columns[-1].values.tolist() == [2, 0, 3]
