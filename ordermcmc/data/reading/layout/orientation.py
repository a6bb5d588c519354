"""Whether a table's variables are in its rows, as genes often are."""

import re
from collections.abc import Sequence

from ordermcmc.core.errors import InputError
from ordermcmc.data.reading.columns.fields import Field
from ordermcmc.data.reading.columns.screening import VARIABLE_NAMES, is_named_like_id

_SAMPLE_NAME = re.compile(r"(sample|patient|subject|gsm|srr)[\W_]?\d+|tcga\W.*", re.IGNORECASE)


def names_suggest_transpose(corner: str, names: Sequence[str]) -> bool:
    return bool(VARIABLE_NAMES.fullmatch(corner)) or all(map(_SAMPLE_NAME.fullmatch, names))


def check_orientation(field: Field, names: Sequence[str]) -> None:
    """Judge a table of numbers whose first column, `field`, labels its rows."""
    message = (
        f"The column {field.name!r} may name variables, such as genes, with one sample in each "
        f"other column. If so, use `transpose=True`. If each row is a sample, use "
        f"`ignore={field.name!r}`."
    )
    if names_suggest_transpose(field.name, names):
        raise InputError(message)
    if not is_named_like_id(field.name) or field.name.lower() == "id":
        field.grid.warnings.append(message)
