"""How a table is read."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import as_names
from ordermcmc.options.fields import check_choices, names, option, settle, whole

MISSING_VALUES = r"NA,na,N/A,n/a,NaN,nan,NAN,?,#N/A,<NA>,NULL,Null,null,\N,#NULL!,."

COLUMN_LISTS = (
    "categorical",
    "ordinal",
    "continuous",
    "ignore",
    "covariate",
    "cluster",
    "time",
    "keep_case",
    "merge_case",
)
ONE_COLUMN = ("weights", "interventions", "entry")

# The codes of strptime, each at most once.
_DATE_FORMAT = re.compile(r"[^%]*((%[aAbBdfHIjmMpSyYz])(?!.*\2)[^%]*)+")

# The options that new rows can have. All others are settled by the run's own table.
FILE_FORM = ("transpose", "skip_rows", "sheet", "separator", "decimal", "encoding", "date_format")

# No column may be named by two options of one group.
EXCLUSIVE = (
    ("categorical", "ordinal", "continuous"),
    ("ignore", "covariate", *ONE_COLUMN, "cluster", "time"),
    ("keep_case", "merge_case"),
)


@dataclass(frozen=True)
class ReadOptions:
    """In Python, `levels` and `missing_code` may also be dicts from a column to its values."""

    categorical: tuple[str, ...] = option((), "Read this column as categories.", metavar="COLUMN")
    ordinal: tuple[str, ...] = option((), "Read this column as ordered levels.", metavar="COLUMN")
    continuous: tuple[str, ...] = option((), "Read this column as measurements.", metavar="COLUMN")
    levels: tuple[str, ...] = option(
        (), "A column's levels, lowest first. Makes it ordinal.", metavar="COLUMN=A,B,C"
    )
    ignore: tuple[str, ...] = option((), "Leave this column out.", metavar="COLUMN")
    covariate: tuple[str, ...] = option(
        (), "Adjust every family for this column, which is not itself a node.", metavar="COLUMN"
    )
    weights: str | None = option(None, "How many times each row counts.", metavar="COLUMN")
    interventions: str | None = option(
        None, "Names, per row, the variables set from outside, with ; between.", metavar="COLUMN"
    )
    survival: tuple[str, ...] = option(
        (),
        "A censored outcome, named TIME. EVENT=LABEL says which label is the event.",
        metavar="TIME EVENT",
    )
    entry: str | None = option(
        None, "Each row's start, for delayed entry and start–stop rows.", metavar="COLUMN"
    )
    cluster: tuple[str, ...] = option(
        (),
        "Rows with one value belong to one subject, site or item; a repeated id by default.",
        metavar="COLUMN",
    )
    time: tuple[str, ...] = option(
        (),
        "Orders the rows; a date or time, if they follow their past. Repeat from coarse to fine.",
        metavar="COLUMN",
    )
    date_format: str | None = option(
        None, "How dates are written, as in %d/%m/%Y, where they do not show it.", metavar="FORMAT"
    )
    lags: int | str = option("auto", "How many earlier steps may be parents.", metavar="K|auto")
    missing: str = option(
        "auto",
        "Average over missing cells, drop their rows, or count them as a category. auto averages, "
        "but makes a category of gaps that follow from other columns.",
        choices=("auto", "impute", "drop", "category"),
    )
    missing_values: str = option(
        MISSING_VALUES, "The labels that mean a missing cell, as an empty one does.", metavar="A,B"
    )
    missing_code: tuple[str, ...] = option(
        (), "More values that mean missing, in one column or in all.", metavar="[COLUMN=]A,B"
    )
    keep_case: tuple[str, ...] = option(
        (), "In this column, labels that differ in case are different levels.", metavar="COLUMN"
    )
    merge_case: tuple[str, ...] = option(
        (), "In this column, labels that differ in case are one level.", metavar="COLUMN"
    )
    transform: str = option(
        "none",
        "Replace continuous columns by the normal scores of their ranks.",
        choices=("none", "rank-normal"),
    )
    bins: int | None = option(
        None, "Cut continuous columns into this many bins of equal counts.", metavar="N"
    )
    transpose: bool = option(False, "The variables are in rows.")
    header: str = option(
        "auto", "Whether the file's first row holds the names.", choices=("auto", "yes", "no")
    )
    skip_rows: int = option(0, "Lines or sheet rows to pass over at the top.", metavar="N")
    keep_rows: bool = option(False, "Take rows that look like totals, units or notes for data.")
    sheet: str | None = option(None, "The workbook's sheet to read.", metavar="NAME")
    separator: str = option(
        "auto",
        "What stands between the cells of a text file.",
        choices=("auto", "comma", "semicolon", "tab", "pipe", "space"),
    )
    decimal: str = option("auto", "The decimal mark.", choices=("auto", "point", "comma"))
    encoding: str | None = option(
        None, "The text's encoding, if not UTF-8, UTF-16 or Windows-1252.", metavar="NAME"
    )

    def __post_init__(self) -> None:
        self._settle_forms()
        check_choices(self)
        settle(self, "skip_rows", whole("skip_rows", self.skip_rows, least=0))
        if self.lags != "auto":
            settle(self, "lags", whole("lags", self.lags, least=0))
        if self.bins is not None:
            settle(self, "bins", whole("bins", self.bins, least=2))
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(
                f"`encoding` is {self.encoding!r}, which is not known. Use a name such as cp1251."
            ) from None
        if self.date_format and not _DATE_FORMAT.fullmatch(self.date_format):
            raise InputError(f"`date_format` is {self.date_format!r}. Give one such as %d/%m/%Y.")
        for group in EXCLUSIVE:
            for first, second in combinations(group, 2):
                if both := set(names(getattr(self, first))) & set(names(getattr(self, second))):
                    raise InputError(
                        f"The column {min(both)!r} is named by both `{first}` and "
                        f"`{second}`. Keep one of them."
                    )

    @property
    def survival_pairs(self) -> list[tuple[str, str]]:
        """Each outcome's time and event."""
        return list(zip(self.survival[::2], self.survival[1::2], strict=True))

    def _settle_forms(self) -> None:
        """Turn what Python callers may give into what the command line gives."""
        for name in COLUMN_LISTS:
            settle(self, name, names(getattr(self, name)))
        for name in ("levels", "missing_code"):
            value = getattr(self, name)
            if isinstance(value, Mapping):
                value = [f"{column}={join_values(values)}" for column, values in value.items()]
            settle(self, name, names(value))
        for name in (*ONE_COLUMN, "sheet", "encoding", "date_format"):
            if len(given := names(getattr(self, name))) > 1:
                raise InputError(f"`{name}` takes one name, not {len(given)} values.")
            settle(self, name, given[0] if given else None)
        given_names = () if self.survival is None else as_names(self.survival)
        settle(self, "survival", tuple(name for own in given_names for name in names(own)))
        if len(self.survival) % 2:
            raise InputError("`survival` takes two names: the columns of the time and the event.")
        if self.entry is not None and len(self.survival) != 2:
            raise InputError("`entry` belongs to one survival time. Name it with `survival`.")
        if not isinstance(self.missing_values, str):
            settle(self, "missing_values", join_values(self.missing_values))
        if isinstance(self.header, bool):
            settle(self, "header", "yes" if self.header else "no")
        settle(self, "decimal", {".": "point", ",": "comma"}.get(self.decimal, self.decimal))


def join_values(values: Any) -> str:
    """One value or several as a comma-separated list, quoted where a value holds a comma."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names(values))
    return line.getvalue()


def split_values(text: str) -> list[str]:
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [value.strip() for row in rows for value in row]


def values_by_column(
    settings: tuple[str, ...], columns: Collection[str]
) -> dict[str | None, list[str]]:
    """Read settings of the form COLUMN=A,B. Those without a column stand under None."""
    found: dict[str | None, list[str]] = {}
    for setting in settings:
        # A name or a label may hold an equals sign too, so known names settle where to cut.
        cuts = [place for place, sign in enumerate(setting) if sign == "="]
        cut = next((place for place in cuts if setting[:place] in columns), min(cuts, default=-1))
        column = setting[:cut] if cuts else None
        found.setdefault(column, []).extend(split_values(setting[cut + 1 :]))
    return found
