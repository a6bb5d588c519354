"""The files of statistical packages: Stata, SPSS and SAS."""

import io
import re

import pandas as pd

from ordermcmc.data import limits
from ordermcmc.data.reading.frames import VARIABLE_LABELS
from ordermcmc.options.reading import ReadOptions

_READERS = {
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": "read_dta",
    rb"\$FL[23]": "read_sav",
    rb"HEADER RECORD\*{7}LIB": "read_xport",
    rb"\x00{12}\xc2\xea\x81\x60": "read_sas7bdat",
}


def read_package_file(content: bytes, options: ReadOptions) -> pd.DataFrame | None:
    """None for another format. The file's missing codes are gaps, and its labels are levels."""
    name = next((name for start, name in _READERS.items() if re.match(start, content)), None)
    if name is None:
        return None
    import pyreadstat

    read = getattr(pyreadstat, name)
    try:
        _, about = read(io.BytesIO(content), metadataonly=True, encoding=options.encoding)
        limits.check_shape(about.number_rows or 0, about.number_columns)
        frame, about = read(io.BytesIO(content), encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OSError(error) from None
    for column, labels in about.variable_value_labels.items():
        codes = sorted(frame[column].dropna().unique())
        # Where only some values have a label, as the ends of a scale do, the numbers say more.
        if set(codes) <= set(labels):
            levels = list(dict.fromkeys(labels[code] for code in codes))
            frame[column] = pd.Categorical(frame[column].map(labels), levels, ordered=True)
    frame.attrs[VARIABLE_LABELS] = about.column_names_to_labels
    return frame
