"""Options written out again, as a command or as a Python call.

The library's messages name an option as a keyword between backticks, with or without a value.
"""

import ast
import os
import re
import shlex
from numbers import Real
from typing import Any

from ordermcmc.options.run import Options

_WORDS_A_USE = {
    spec.name: (spec.metadata["metavar"] or "").count(" ") + 1 for spec, _ in Options().items()
}
_OF_COMMANDS = (
    "out",
    "overwrite",
    "resume",
    "save_scores",
    "scheduler",
    "methods",
    "seconds",
    "seeds",
    "exact",
    "draws",
    "resamples",
    "decoys",
    "over",
)
_MENTION = re.compile(rf"`({'|'.join([*_WORDS_A_USE, *_OF_COMMANDS])})(?:=([^`]+))?`")


def flag(name: str) -> str:
    """An option's name as it is typed on the command line."""
    return "--" + name.replace("_", "-")


def with_flags(message: object) -> str:
    """The message for someone at the command line."""

    def typed(mention: re.Match[str]) -> str:
        try:
            value = ast.literal_eval(mention[2] or "True")
        except (ValueError, SyntaxError):  # A name in it holds a backtick.
            return mention[0]
        words = () if value is True else value if isinstance(value, tuple) else (value,)
        quoted = (w if re.fullmatch(r"[\w:]+", w) else repr(w) for w in map(str, words))
        return " ".join([flag(mention[1]), *quoted])

    return _MENTION.sub(typed, str(message))


def repeat_command(data: Any, keywords: dict[str, Any]) -> str:
    """What repeats a run: a command if it can all be typed, and otherwise a call."""
    switches = {spec.name: spec.default for spec, _ in Options().items() if spec.type is bool}
    keywords = {k: v for k, v in keywords.items() if v is not switches.get(k)}
    words = [_words(name, value) for name, value in keywords.items()]
    if isinstance(data, str | os.PathLike) and None not in words:
        typed = [word for option in words for word in option or ()]
        return " ".join(map(_quoted, ["ordermcmc", "run", str(data), *typed]))
    arguments = [f"{name}={_literal(value) or '...'}" for name, value in keywords.items()]
    return f"om.sample({', '.join([_literal(data) or 'data', *arguments])})"


def extended(command: str, keywords: dict[str, Any]) -> str:
    """That command or call, with more options. They replace any that it gives as numbers."""
    for name in keywords:
        command = re.sub(rf"( {flag(name)} |, {name}=)\d[\d.e+-]*", "", command)
    if not keywords:
        return command
    if command.startswith("om."):
        return f"{command[:-1]}, {as_keywords(keywords)})"
    return f"{command} {as_flags(keywords)}"


def as_keywords(keywords: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_literal(value)}" for name, value in keywords.items())


def as_flags(keywords: dict[str, Any]) -> str:
    typed = [word for name, value in keywords.items() for word in _words(name, value) or ()]
    return " ".join(map(_quoted, typed))


def _quoted(word: str) -> str:
    """Double quotes serve in every shell, until a word holds a sign that POSIX shells act on."""
    if re.fullmatch(r"[\w+=:./-]+", word):
        return word
    if os.name != "nt" and re.search(r'["$`!]|\\(\\|$|\n)', word):
        return shlex.quote(word)
    return '"' + re.sub(r'(\\*)("|$)', lambda found: 2 * found[1] + 2 * found[2], word) + '"'


def _is_word(value: Any) -> bool:
    return isinstance(value, str | os.PathLike | Real)


def _words(name: str, value: Any) -> list[str] | None:
    """None where only Python can give the value. The command line gives repeats as a tuple."""
    if isinstance(value, bool):
        return None if name == "header" else [flag(name if value else f"no_{name}")]
    if _is_word(value):
        return [flag(name), str(value)]
    if not isinstance(value, tuple):
        return None
    width = _WORDS_A_USE.get(name, 1)
    uses = [use if isinstance(use, tuple) else (use,) for use in value]
    if len(value) == width and all(isinstance(word, str) for word in value):
        uses = [value]
    if not all(len(use) == width and all(isinstance(word, str) for word in use) for use in uses):
        return None
    return [word for use in uses for word in (flag(name), *use)]


def _literal(value: Any) -> str | None:
    if isinstance(value, os.PathLike):
        return repr(str(value))
    if value is None or isinstance(value, str):
        return repr(value)
    if isinstance(value, Real):
        return str(value)
    if isinstance(value, list | tuple | dict):
        parts = value.items() if isinstance(value, dict) else value
        return repr(value) if all(map(_literal, parts)) else None
    return None
