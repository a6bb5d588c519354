"""The value labels of a statistics file. The codes are the levels, and labels only name them."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import tidy
from ordermcmc.data.reading.cells import TEXT, Cells, Grid, number_cells
from ordermcmc.data.reading.columns.numbers import number_text
from ordermcmc.options.reading import join_values

_NO_ANSWER = re.compile(
    r"refus|(don.?t|do not|not) know|^dk\b|no (answer|response)|missing|unknown|declin|skipped|"
    r"not (applicable|answered|asked|stated|ascertained)|inapplicable|prefer not|keine angabe"
)


def with_value_labels(
    name: str, cells: Cells, grid: Grid, gap_labels: Collection[str], content: str | None
) -> Cells:
    """A missing value may be given by its code or its label. `content` is as for `fields_of`."""
    codes = cells.entries.to_pylist()
    texts = codes if cells.is_text else list(map(number_text, codes))
    labels = [tidy(grid.value_labels[name].get(code, "")) for code in codes]
    is_gap = cells.among(()) | np.isin([texts, labels], list(gap_labels)).any(axis=0)
    rising = sorted(np.flatnonzero(~is_gap), key=codes.__getitem__)
    uses = Counter(labels[entry] for entry in rising)
    if content is None and not cells.is_text:
        _ask_about_refusals(name, {codes[entry]: labels[entry] for entry in rising})
    # Where only some values have a label, as the ends of a scale do, the numbers say more.
    if not cells.is_text and ("" in uses or content == "numbers"):
        return number_cells(cells.of_rows(np.where(is_gap, np.nan, codes)))
    levels = [
        labels[own] if uses[labels[own]] == 1 else f"{labels[own]} ({texts[own]})" for own in rising
    ]
    places = np.full(len(codes), len(levels))
    places[rising] = range(len(levels))
    entries = pa.array([*([texts[own] for own in rising] if "" in uses else levels), ""], TEXT)
    return Cells(places[cells.codes], entries, declared="" not in uses, ordered="" not in uses)


def _ask_about_refusals(name: str, labels: dict[float, str]) -> None:
    """An answer such as "Don't know" that is numbered along with the other answers is a level."""
    refusals = [code for code, label in labels.items() if _NO_ANSWER.search(label.casefold())]
    are_levels = all(labels.values()) and min(refusals, default=0) >= 0
    if refusals and not (are_levels and max(labels) - min(labels) < len(labels)):
        found = ", ".join(f"{number_text(code)} ({labels[code]!r})" for code in refusals)
        raise InputError(
            f"The column {name!r} has the codes {found}. If they mean missing, use "
            f"`missing_code={join_values(labels[code] for code in refusals)!r}`, which serves "
            "every column. If they are answers, name the column with `categorical` or `continuous`."
        )
