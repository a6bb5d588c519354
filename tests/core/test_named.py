"""Graphs as users give them."""

import pandas as pd
import pytest

from ordermcmc.core.graphs.named import as_named_dag


@pytest.mark.parametrize("header", [("target", "source"), ("To", "From"), ("child", "parent")])
def test_a_frame_of_edges_is_read_by_its_names(header):
    assert as_named_dag(pd.DataFrame([("b", "a")], columns=header)) == {"a": (), "b": ("a",)}
