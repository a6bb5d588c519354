"""Local scores as .jkl files, the format of GOBNILP, Gibby and sumu.

The first line is the number of variables. Each variable then has a line with its name and its
number of parent sets, and each set a line with its log score, its size and its members.
"""

import math
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from ordermcmc.core.arrays import pack_parents, unpack_parents
from ordermcmc.core.drafts import replacing
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.families.model import Model, assemble
from ordermcmc.families.table import FamilyTable
from ordermcmc.options.model import ModelOptions
from ordermcmc.result import Result

JKL = "jkl"
Sets = dict[tuple[int, ...], float]
Lines = Iterator[tuple[int, list[str]]]


def is_jkl(source: Any) -> bool:
    return isinstance(source, str | PathLike) and Path(source).suffix.lower() == ".jkl"


def write_scores(post: Result, path: Path, numbered: bool = False) -> None:
    table, names = post.whole.only_table("single set of scores"), post.whole.dataset.names
    with replacing(path) as draft:
        write_jkl(table, [*map(str, range(len(names)))] if numbered else names, draft)


def write_jkl(table: FamilyTable, names: Sequence[str], path: str | PathLike[str]) -> None:
    """Write the table's log weights: each is a score plus its structure prior."""
    words = [_word(name) for name in names]
    with Path(path).open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{len(words)}\n")
        for child, word in enumerate(words):
            rows = table.rows_of(child)
            sets = unpack_parents(table.parents[rows])
            file.write(f"{word} {len(sets)}\n")
            for weight, parents in zip(table.log_weight[rows].tolist(), sets, strict=True):
                print(weight, len(parents), *(words[parent] for parent in parents), file=file)


def read_jkl(path: str | PathLike[str], options: ModelOptions) -> tuple[Model, FamilyTable]:
    """The file's scores, with the options' structure prior, knowledge and bound applied."""
    needs_rows = options.prior.startswith("parameter") or options.directions == "robust"
    if options.score != "auto" or needs_rows:
        raise InputError(
            "A .jkl file holds scores and no data. Leave out `score`, `directions` and "
            "`prior='parameter:C'`."
        )
    names, scores = _read_scores(Path(path).expanduser())
    empty = np.empty(0, np.int16)
    columns = tuple(Column(name, "categorical", empty) for name in names)
    model = assemble(Dataset(columns, source=str(path)), options, JKL)
    weights = [_allowed(model, child, sets) for child, sets in enumerate(scores)]
    _check_some_order_fits(names, weights)
    return model, FamilyTable.from_sets(weights)


def _word(name: str) -> str:
    """Words are separated by white space, so a name's own is written as in a URL."""
    return "".join(quote(sign) if sign.isspace() or sign == "%" else sign for sign in name)


def _read_scores(path: Path) -> tuple[list[str], list[Sets]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = ((number, line.split()) for number, line in enumerate(file, 1) if line.strip())
            blocks = _read_blocks(lines)
    except (OSError, UnicodeError, InputError) as error:
        raise InputError(f"Cannot read the scores in {path}: {error}") from None
    words = sorted(blocks, key=int) if all(map(str.isdecimal, blocks)) else list(blocks)
    numbers = {word: number for number, word in enumerate(words)}
    scores: list[Sets] = [{} for _ in words]
    for child, word in enumerate(words):
        for line, score, members in blocks[word]:
            parents = tuple(sorted({numbers.get(member, child) for member in members} - {child}))
            if len(parents) < len(members):
                raise InputError(
                    f"Line {line} of {path} gives {word!r} the parents {members}. "
                    "Each must be another variable of the file, named once."
                )
            if scores[child].setdefault(parents, score) != score:
                raise InputError(f"Line {line} of {path} scores a parent set again. Keep one.")
    return [unquote(word) for word in words], scores


def _read_blocks(lines: Lines) -> dict[str, list[tuple[int, float, list[str]]]]:
    blocks = {}
    _, variables = _heading(lines, 1, "the number of variables")
    for _ in range(variables):
        name, sets = _heading(lines, 2, "a variable's name and its number of parent sets")
        if name in blocks:
            raise InputError(f"the variable {name!r} stands twice. Join its parent sets.")
        blocks[name] = [_family(lines, name) for _ in range(sets)]
    for number, _ in lines:
        raise InputError(f"line {number} comes after the last variable. Correct the counts.")
    if variables < 2:
        raise InputError("a network needs at least two variables.")
    return blocks


def _next_line(lines: Lines, wanted: str) -> tuple[int, list[str]]:
    for line in lines:
        return line
    raise InputError(f"the file ends where {wanted} should follow. Is it cut short?")


def _heading(lines: Lines, width: int, wanted: str) -> tuple[str, int]:
    number, words = _next_line(lines, wanted)
    if len(words) != width or not words[-1].isdecimal():
        raise InputError(f"line {number} should hold {wanted}.")
    return words[0], int(words[-1])


def _family(lines: Lines, child: str) -> tuple[int, float, list[str]]:
    number, words = _next_line(lines, f"a parent set of {child!r}")
    try:
        if float(words[0]) < math.inf and int(words[1]) == len(words) - 2:
            return number, float(words[0]), words[2:]
    except (ValueError, IndexError):
        pass
    raise InputError(
        f"line {number} should hold a log score of {child!r}, a number of parents, and their names."
    )


def _allowed(model: Model, child: int, scores: Sets) -> Sets:
    bound = model.options.max_parents
    sets = [parents for parents in scores if isinstance(bound, str) or len(parents) <= bound]
    priors = model.log_prior(np.full(len(sets), child), pack_parents(sets)).tolist()
    weights = ((s, scores[s] + prior) for s, prior in zip(sets, priors, strict=True))
    return {parents: weight for parents, weight in weights if weight > -math.inf}


def _check_some_order_fits(names: Sequence[str], weights: Sequence[Sets]) -> None:
    placed: set[int] = set()
    while left := [child for child in range(len(names)) if child not in placed]:
        ready = [child for child in left if any(map(placed.issuperset, weights[child]))]
        if not ready:
            stuck = [child for child in left if not weights[child]] or left
            raise InputError(
                "The file's parent sets, within the bound and the knowledge given, make no DAG. "
                f"Add parent sets for: {listed(names[child] for child in stuck)}."
            )
        placed.update(ready)
