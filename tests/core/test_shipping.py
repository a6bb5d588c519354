import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from ordermcmc.core.shipping import Shipper, unpacked

pytest.importorskip("cloudpickle")


@pytest.fixture
def wire():
    return []


@pytest.fixture
def shipper(wire):
    def submit(parcel, **_):
        wire.append(pickle.dumps(parcel))
        return pickle.loads(wire[-1])()

    return Shipper(SimpleNamespace(submit=submit))


def test_an_array_travels_once_whatever_holds_it(shipper, wire):
    column = np.random.default_rng(1).random(100)
    for shared in ({"table": column}, [column.copy(), 2], (column.reshape(10, 10).T,)):
        np.testing.assert_equal(unpacked(*shipper.ship(shared)), shared)
    assert sum(own.count(column.tobytes()) for own in wire) == 1


def test_an_array_that_has_changed_travels_again(shipper):
    counts = np.zeros(100)
    before = shipper.ship(counts)
    counts[3] = 1
    assert (unpacked(*before).sum(), unpacked(*shipper.ship(counts)).sum()) == (0, 1)


def test_equal_arrays_stay_apart_and_one_array_stays_one(shipper):
    one = np.zeros(100)
    first, again, other = unpacked(*shipper.ship((one, one, np.zeros(100))))
    first[0] = 1
    assert (again[0], other[0]) == (1, 0)


def test_the_cluster_lets_go_of_what_this_process_has(shipper):
    kept = np.ones(100)
    shipper.ship((kept, np.zeros(1 << 18)))
    shipper.ship(None)
    assert len(shipper.crates) == 1
