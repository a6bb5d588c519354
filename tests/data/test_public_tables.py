from collections import Counter

import pandas as pd

from ordermcmc.data import read_dataset
from ordermcmc.options.reading import ReadOptions

IDS = {"id", "pid", "nr", "school_id", "Subject", "subjnr"}
NOT_CATEGORICAL = {
    "boston": {"continuous": 12, "scale-or-code": 1},
    "flare": {"scale-or-code": 2},
    "gaussian-1000": {"continuous": 7},
    "gsim-100": {"continuous": 100},
    "gsim-1000": {"continuous": 100},
    "marks": {"continuous": 5},
    "mixed-1000": {"continuous": 4},
    "sachs-continuous": {"continuous": 11},
}


def test_every_table_is_read_as_it_stands(shared):
    paths = sorted((shared / "data").glob("*.csv"))
    assert paths
    for path in paths:
        plain = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=["", "NA", "?"])
        targets = "intervened" if "intervened" in plain else None
        dataset = read_dataset(path, ReadOptions(interventions=targets, missing="impute"))
        assert list(dataset.set_aside) == list(plain.columns[plain.nunique() < 2]), path.name
        kinds = Counter(c.kind for c in dataset.columns if c.kind != "categorical")
        assert kinds == NOT_CATEGORICAL.get(path.stem, {}), path.name
        frame = dataset.to_frame()
        for column in dataset.columns:
            kind = float if column.is_continuous else object
            assert frame[column.name].astype(kind).equals(plain[column.name].astype(kind))


def test_no_row_or_ordinary_column_of_a_real_table_is_lost(shared):
    paths = sorted((shared / "data" / "real").glob("*.csv"))
    assert paths
    for path in paths:
        # The census caps gains at 99999, which is rightly asked about.
        dataset = read_dataset(path, ReadOptions(continuous=["cap_gain"] * (path.stem == "adult")))
        assert set(dataset.set_aside) <= IDS, path.name
        assert dataset.rows == len(pd.read_csv(path)), path.name
        assert not any(column.gap_level for column in dataset.columns), path.name
