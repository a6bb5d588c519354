"""Files and frames to a typed, encoded Dataset."""

from ordermcmc.data.dataset import MISSING_CODE, Column, Dataset
from ordermcmc.data.reading.new_rows import read_like
from ordermcmc.data.reading.reader import read_dataset
from ordermcmc.data.storing import dataset_from_arrays, dataset_to_arrays

__all__ = [
    "MISSING_CODE",
    "Column",
    "Dataset",
    "dataset_from_arrays",
    "dataset_to_arrays",
    "read_dataset",
    "read_like",
]
