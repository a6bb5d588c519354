"""Declaring an option, and checking what users give for it."""

import math
from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any

from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import as_names


def option(
    default: Any, help: str, *, choices: tuple[str, ...] = (), metavar: str | None = None
) -> Any:
    """A dataclass field that carries its help text. A tuple option may be repeated."""
    return field(default=default, metadata={"help": help, "choices": choices, "metavar": metavar})


def settle(options: Any, name: str, value: Any) -> None:
    """Store the canonical form of a value in frozen options."""
    object.__setattr__(options, name, value)


def check_choices(options: Any) -> None:
    for spec in fields(options):
        value, choices = getattr(options, spec.name), spec.metadata["choices"]
        if choices and isinstance(value, str | Real) and value not in choices:
            raise InputError(f"`{spec.name}` is {value!r}. Use one of: {', '.join(choices)}.")


def positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"`{name}` is {value!r}. Give a number above 0.")
    return float(value)


def whole(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"`{name}` is {value!r}. Give a whole number, {least} or more.")
    return int(value)


def names(value: Any) -> tuple[str, ...]:
    """One column name or several, as text: the column called 2 is "2", never the third."""
    return () if value is None else tuple(map(str, as_names(value)))
