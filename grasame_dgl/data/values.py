"""Formats booleans, numbers and dates as the text of a triple."""

import datetime
import numbers
from decimal import Decimal

from grasame_dgl.data.normalization import MONTHS

_MAX_FIXED_POINT_EXPONENT = 20


def format_value(value: object) -> str | None:
    """Return the text of a string, boolean, number, date or time, including NumPy's scalars.

    Returns:
        For example "true", "0.00001" or "11 July 1907". None for other types, and for NaN and NaT.
    """
    if isinstance(value, str):
        return value
    if type(value).__module__ == "numpy":
        value = _unwrap_numpy_scalar(value)
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, numbers.Real | Decimal | datetime.date | datetime.time):
        return None
    if value != value:
        return None
    if isinstance(value, datetime.date):
        date_text = f"{value.day} {MONTHS[value.month - 1]} {value.year}"
        if isinstance(value, datetime.datetime) and value.time() != datetime.time():
            return f"{date_text}, {_format_time(value.time())} {value.tzname() or ''}".rstrip()
        return date_text
    if isinstance(value, datetime.time):
        return f"{_format_time(value)} {value.tzname() or ''}".rstrip()
    text = str(Decimal(value) if isinstance(value, int) else value)
    if "e" in text.lower() and abs(Decimal(text).adjusted()) <= _MAX_FIXED_POINT_EXPONENT:
        return f"{Decimal(text):f}"
    return text


def _format_time(time: datetime.time) -> str:
    precision = "auto" if time.second or time.microsecond else "minutes"
    return time.replace(tzinfo=None).isoformat(precision)


def _unwrap_numpy_scalar(value: object) -> object:
    import numpy as np

    if isinstance(value, np.datetime64):
        date = value.astype("datetime64[us]").item()
        return date if isinstance(date, datetime.date) else None
    if isinstance(value, np.timedelta64):
        return None
    return bool(value) if isinstance(value, np.bool_) else value
