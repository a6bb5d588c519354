"""A table after reading: typed, encoded columns, and an account of what was read."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.data.follow_up import FollowUp
from ordermcmc.options.reading import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["categorical", "ordinal", "scale-or-code", "continuous"]

MISSING_CODE = -1
BY_ROW = ("weights", "intervened", "subjects", "stamps", "steps")
PADDING = " \t\r\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"


class Event(NamedTuple):
    """The column that said how each survival time ended: its levels, and those that are events."""

    name: str
    levels: tuple[str, ...]
    labels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Column:
    """One variable.

    `values` is float64 with NaN for a gap if the column is continuous. Otherwise it is int16:
    places in `levels`, or `MISSING_CODE`. The levels of an ordinal or scale-or-code column rise.
    A DataFrame's column may be called by a whole number; `numbered` keeps that for results.
    `description` is its variable label in a Stata, SPSS or SAS file.

    Six fields say how new rows get the same encoding. `gap_labels` mean a missing cell. With
    `gap_level`, the last level stands for one. `cuts` are the upper ends of all bins but the last.
    `knots` is (2, values): the measurements seen, and their rank-normal scores. A survival time
    has its `event`, and the values of a column that `is_duration` are seconds.

    `censored` is -1 where the true measurement lies below the value, as at a detection limit, 1
    where it lies above, as a survival time may, and 0 elsewhere. It is None if all are 0. A column
    that `is_survival` is a time until an event, censored where the event was not seen, and
    `competing` marks the rows that another kind of event ended. Under delayed entry, `spells` is
    (2, rows), the entries and exits, and the values are `FollowUp.restarted`. A lagged column holds
    the `past` of the variable so named, so many steps back. One that `is_hidden` holds drawn values
    of an unmeasured cause.
    """

    name: str
    kind: Kind
    values: NDArray[Any]
    levels: tuple[str, ...] = ()
    numbered: bool = False
    gap_level: bool = False
    cuts: Floats | None = None
    knots: Floats | None = None
    gap_labels: tuple[str, ...] = ()
    censored: NDArray[np.int8] | None = None
    is_survival: bool = False
    event: Event | None = None
    competing: Bools | None = None
    spells: Floats | None = None
    is_duration: bool = False
    past: tuple[str, int] = ("", 0)
    description: str = ""
    is_hidden: bool = False

    @property
    def label(self) -> Hashable:
        return int(self.name) if self.numbered else self.name

    @property
    def is_continuous(self) -> bool:
        return self.kind == "continuous"

    @property
    def gaps(self) -> Bools:
        return np.isnan(self.values) if self.is_continuous else self.values == MISSING_CODE

    @property
    def sides(self) -> NDArray[np.int8]:
        """`censored`, as zeros where that is None."""
        return np.zeros(len(self.values), np.int8) if self.censored is None else self.censored

    def with_values(self, values: NDArray[Any], sides: NDArray[Any] | None = None) -> "Column":
        """The same variable in other rows, of which only those in `sides` are censored."""
        if sides is not None:
            sides = np.where(np.isnan(values), 0, sides).astype(np.int8)
        censored = sides if np.any(sides) else None
        return replace(self, values=values, censored=censored, competing=None, spells=None)

    def all_gaps(self, rows: int) -> "Column":
        gap = np.nan if self.is_continuous else MISSING_CODE
        return self.with_values(np.full(rows, gap, self.values.dtype))

    def take(self, rows: Any) -> "Column":
        sides = None if self.censored is None else self.censored[rows]
        return replace(
            self.with_values(self.values[rows], sides),
            competing=None if self.competing is None else self.competing[rows],
            spells=None if self.spells is None else self.spells[:, rows],
        )

    def follow_up(self, weights: Floats) -> FollowUp:
        """Of a survival time, in its own units. An imputed time counts from the first entry."""
        ends = np.array([np.zeros(len(weights)), self.in_original_units(self.values)])
        if self.spells is not None:
            ends[0] = self.spells[0].min()
            ends = np.where(np.isnan(self.spells[1]), ends, self.spells)
        competing = 0 * weights if self.competing is None else self.competing.astype(float)
        return FollowUp(ends[0], ends[1], (self.sides <= 0).astype(float), competing, weights)

    def in_original_units(self, values: Floats) -> Floats:
        """Values of a continuous column, with any rank-normal transform undone."""
        return values if self.knots is None else np.interp(values, self.knots[1], self.knots[0])


@dataclass(frozen=True, eq=False)
class Dataset:
    """The variables of the network, and what else the scores need to know about the rows.

    `intervened` is (variables, rows). `missing_cells` counts gaps as they were read, before any
    row was dropped. `set_aside` gives the reason for each column that is not used. `options` are
    those that a table was just read with, each pattern replaced by its columns.

    `subjects` gives each row's place in `subject_labels`, the values of the column `cluster`,
    which may start again in each group of `cluster_within`. `groupings` are the covariates that
    stand for further groupings of the rows.

    If `time` names the columns that order the rows, the covariates begin with the lagged columns,
    and go on with the trend. `stamps` has those columns by [column, row], with any `dates` among
    them as days since 1970. A row's lag k is the row whose entry of `steps` is k less.
    """

    columns: tuple[Column, ...]
    covariates: tuple[Column, ...] = ()
    weights: Floats | None = None
    intervened: Bools | None = None
    source: str = ""
    rows_read: int = 0
    missing_cells: dict[str, int] = field(default_factory=dict)
    set_aside: dict[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    cluster: str | None = None
    subjects: Ints | None = None
    subject_labels: tuple[str, ...] = ()
    cluster_within: str | None = None
    groupings: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    stamps: Floats | None = None
    steps: Ints | None = None
    options: ReadOptions | None = None

    @property
    def rows(self) -> int:
        return len(self.columns[0].values)

    @property
    def all_columns(self) -> tuple[Column, ...]:
        """The variables, then the covariates."""
        return (*self.columns, *self.covariates)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def gaps(self) -> Bools:
        """By [variable, row]."""
        return np.array([column.gaps for column in self.columns])

    @cached_property
    def has_gaps(self) -> bool:
        return any(column.gaps.any() for column in self.all_columns)

    @property
    def lagged(self) -> tuple[Column, ...]:
        return tuple(column for column in self.covariates if column.past[1])

    @property
    def lags(self) -> int:
        return max((column.past[1] for column in self.lagged), default=0)

    def with_variables(self, count: int) -> "Dataset":
        """With that many of all the columns as variables, and the others as covariates."""
        columns, intervened = self.all_columns, self.intervened
        if intervened is not None:
            intervened = np.pad(intervened, [(0, count), (0, 0)])[:count]
        return replace(
            self, columns=columns[:count], covariates=columns[count:], intervened=intervened
        )

    def with_columns(self, columns: Iterable[Column], **changes: Any) -> "Dataset":
        """With these in the places of all its columns."""
        every, count = tuple(columns), len(self.columns)
        return replace(self, columns=every[:count], covariates=every[count:], **changes)

    def without(self, names: Collection[str | None]) -> "Dataset":
        is_kept = np.array([name not in names for name in self.names], bool)
        return replace(
            self,
            columns=tuple(compress(self.columns, is_kept)),
            covariates=tuple(own for own in self.covariates if own.name not in names),
            intervened=None if self.intervened is None else self.intervened[is_kept],
            groupings=tuple(name for name in self.groupings if name not in names),
            set_aside={name: why for name, why in self.set_aside.items() if name not in names},
        )

    def unrolled(self) -> "Dataset":
        """With the lagged columns as variables, so that each column keeps its number."""
        return self.with_variables(len(self.columns) + len(self.lagged)) if self.lags else self

    def take(self, rows: Any) -> "Dataset":
        """Those rows, in the same encoding."""
        by_row = {n: own[..., rows].copy() for n in BY_ROW if (own := getattr(self, n)) is not None}
        return self.with_columns((column.take(rows) for column in self.all_columns), **by_row)

    def row_weights(self, variable: int | None = None) -> Floats:
        """A new array of how often each row counts: 0 where `variable` was set from outside."""
        weights = np.ones(self.rows) if self.weights is None else self.weights.astype(float)
        if self.intervened is not None and variable is not None and variable < len(self.columns):
            weights[self.intervened[variable]] = 0
        return weights

    def index(self, name: Hashable) -> int:
        """The number of the variable with this name."""
        text = str(name)
        if text not in self.names:
            text = tidy(text)
        if text in self.names:
            return self.names.index(text)
        if text in self.set_aside:
            raise InputError(f"The column {text!r} was set aside: {self.set_aside[text]}.")
        raise InputError(f"There is no variable named {text!r}. {spelling_hint(text, self.names)}")

    def is_named(self, names: Iterable[Hashable]) -> Bools:
        """By variable: it has one of these names."""
        return np.isin(self.names, [tidy(str(name)) for name in names])

    def to_frame(self) -> "pd.DataFrame":
        """The variables and covariates as the scores see them, with levels as categoricals.

        A censored cell is text, such as "<0.3" or ">400.0".
        """
        import pandas as pd

        def decoded(column: Column) -> Any:
            if column.censored is not None:
                cells = zip(column.values.tolist(), column.censored.tolist(), strict=True)
                limits = [f"{' ><'[side]}{value!r}" if side else value for value, side in cells]
                return np.array(limits, object)
            if column.is_continuous:
                return column.values
            ordered = column.kind == "ordinal"
            return pd.Categorical.from_codes(column.values, column.levels, ordered=ordered)

        return pd.DataFrame({c.label: decoded(c) for c in self.all_columns})

    def fingerprint(self) -> str:
        """A digest of all that a score can see. The file's name, format and layout do not count."""
        groups = (self.columns, self.covariates)
        outline = [[(c.name, c.kind, c.levels) for c in group] for group in groups]
        digest = hashlib.sha256(json.dumps(outline).encode())
        for array in (*(c.values for c in self.all_columns), self.weights, self.intervened):
            digest.update(b"|" if array is None else np.ascontiguousarray(array).data)
        digest.update(b"" if self.subjects is None else self.subjects.astype(np.int64).tobytes())
        for column in self.all_columns:
            if column.censored is not None or column.is_survival:
                digest.update(
                    f"{column.name}{column.is_survival}".encode() + column.sides.tobytes()
                )
        return digest.hexdigest()


def joined(parts: Sequence[Column]) -> Column:
    """The rows of columns that are encoded alike, one below the other."""
    values = np.concatenate([part.values for part in parts])
    return parts[0].with_values(values, np.concatenate([part.sides for part in parts]))


def tidy(text: str) -> str:
    """A name or label without the differences that no one can see."""
    return unicodedata.normalize("NFC", re.sub(r"\s+", " ", text.strip(PADDING)))


def spelling_hint(name: str, known: Sequence[str]) -> str:
    """A sentence to follow the news that a name is unknown."""
    by_folded = {other.casefold(): other for other in known}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    return f"Did you mean {by_folded[close[0]]!r}?" if close else "Check the table's header."
