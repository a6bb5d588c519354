"""The files of statistical packages: Stata, SPSS and SAS."""

import codecs
import io
import re
from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data import limits
from ordermcmc.data.dataset import tidy
from ordermcmc.data.reading.cells import Grid
from ordermcmc.data.reading.files.frames import grid_of_frame
from ordermcmc.options.reading import ReadOptions

_READERS = {
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": "read_dta",
    rb"\$FL[23]": "read_sav",
    rb"HEADER RECORD\*{7}LIB": "read_xport",
    rb"\x00{12}\xc2\xea\x81\x60": "read_sas7bdat",
}
_TRANSPORT_RECORD = 80

# A date is a count of steps since an epoch, and its display format says which step. Durations are
# counts of seconds, and stay so.
_SPSS_DATES = "1582-10-14", {r"[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR": (1000, "ms")}
_STATA_AND_SAS_DATES = (
    "1960-01",
    {
        r"%-?t[cC]": (1, "ms"),
        r"%-?t?d": (1, "D"),
        r"%-?tw": (1, "W"),
        r"%-?tm": (1, "M"),
        r"%-?tq": (3, "M"),
        r"%-?th": (6, "M"),
        r"DATETIME|DATEAMPM|DT|[BE]8601D[TNXZ]|IS8601D[TNZ]|NLDATM": (1000, "ms"),
        r"DATE|DDMMYY|MMDDYY|YYMM|MMYY|YYMON|MONYY|YYQ|WEEKDAT|WORDDAT|(B|E|IS)8601DA|NLDATE": (
            1,
            "D",
        ),
    },
)


def read_package_file(content: bytes, options: ReadOptions) -> Grid | None:
    """None for another format. The file's own missing codes are gaps."""
    name = next((name for start, name in _READERS.items() if re.match(start, content)), None)
    if name is None:
        return None
    if name == "read_xport" and len(content) % _TRANSPORT_RECORD:
        raise OSError("its last record is incomplete")
    import pyreadstat

    read = getattr(pyreadstat, name)
    encoding = options.encoding and codecs.lookup(options.encoding).name.replace("_", "-")
    try:
        _, about = read(io.BytesIO(content), metadataonly=True, encoding=encoding)
        limits.check_shape(about.number_rows or 0, about.number_columns)
        frame, about = read(
            io.BytesIO(content), encoding=encoding, disable_datetime_conversion=True
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OSError(error) from None
    epoch, formats = _SPSS_DATES if name == "read_sav" else _STATA_AND_SAS_DATES
    for column, shown_as in about.original_variable_types.items():
        if steps := [step for form, step in formats.items() if re.match(form, shown_as or "")]:
            frame[column] = _dates(frame[column].to_numpy(float, na_value=np.nan), epoch, *steps[0])
    return replace(
        grid_of_frame(frame, options.transpose),
        descriptions={tidy(n): own for n, own in about.column_names_to_labels.items() if own},
        value_labels={tidy(n): own for n, own in about.variable_value_labels.items()},
    )


def _dates(counts: Floats, epoch: str, size: int, unit: str) -> np.ndarray:
    steps = np.rint(size * counts)
    if unit == "W":  # Each of Stata's years has 52 weeks.
        return _dates(steps // 52, epoch, 12, "M") + (steps % 52).astype("m8[W]")
    return (np.datetime64(epoch) + steps.astype(f"m8[{unit}]")).astype("M8[ms]")
