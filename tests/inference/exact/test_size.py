import pytest

from ordermcmc.core.errors import TooLargeError
from ordermcmc.inference.exact.size import count_dags
from ordermcmc.inference.registry import method_of
from ordermcmc.options import SamplingOptions


def check_size(variables, options):
    method_of(options).check(variables, options)


@pytest.fixture(autouse=True)
def four_gigabytes_free(monkeypatch):
    monkeypatch.setattr("ordermcmc.inference.exact.size.free_memory", lambda: 4 * 10**9)


def test_dags_are_counted():
    assert [count_dags(n) for n in range(1, 7)] == [1, 3, 25, 543, 29_281, 3_781_503]


@pytest.mark.parametrize(
    ("method", "weighting", "widest", "message"),
    [
        ("enumerate", "order", 6, r"1\.1e\+9 DAGs.*Use `method='exact'`"),
        ("exact", "order", 27, r"5\.4 GB of memory, and 4\.0 GB is free\. Use `method='order'`,"),
        ("exact", "dag", 23, r"2\.8e\+11 steps.*Use `method='order'` `weighting='dag'`"),
    ],
)
def test_one_column_too_many_is_refused_with_size_and_cure(method, weighting, widest, message):
    options = SamplingOptions(method=method, weighting=weighting)
    check_size(widest, options)
    with pytest.raises(TooLargeError, match=message):
        check_size(widest + 1, options)


@pytest.mark.parametrize("method", ["enumerate", "exact"])
@pytest.mark.parametrize("weighting", ["order", "dag"])
def test_thousands_of_columns_get_a_short_message(method, weighting):
    with pytest.raises(TooLargeError, match=r"^.{80,220}$") as refusal:
        check_size(20_000, SamplingOptions(method=method, weighting=weighting))
    assert "`method='order'`" in str(refusal.value)
