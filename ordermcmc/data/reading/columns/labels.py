"""Which spellings are one level, and the order of levels."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from ordermcmc.core.errors import InputError
from ordermcmc.data.reading.cells import shown
from ordermcmc.data.reading.columns.fields import Field
from ordermcmc.options.reading import ReadOptions

RANGE = re.compile(r"[<>≤≥]=? ?-?[\d.,]+|[\d.,]+ ?(\+|or (more|less)|(-|–|to) ?[\d.,]+)")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_SHORT_WORDS = {"no", "ok", "ja", "si", "sí", "up", "on"}
_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})
_GENOTYPE = re.compile(r"(([a-z])([/|]?\2)++[ ;]?)+")

_SCALES = [
    scale.split(",")
    for scale in (
        "none,zero,very low,low,medium,mid,moderate,normal,average,high,very high",
        "none,absent,minimal,mild,moderate,severe,very severe",
        "very small,small,medium,large,very large",
        "never,rarely,seldom,occasionally,sometimes,often,usually,very often,always",
        "very poor,very bad,poor,bad,fair,average,good,very good,excellent",
        "strongly disagree,disagree,somewhat disagree,neutral,neither agree nor disagree,"
        "somewhat agree,agree,strongly agree",
    )
]


def fold(label: str) -> str:
    """A label without its case, the width of its letters, or a full stop after a word."""
    return re.sub(r"(?<=[^\W\d]{2})\.$", "", label.translate(_FULL_WIDTH).casefold())


def merge_spellings(field: Field, labels: list[str], options: ReadOptions) -> list[str]:
    """For the label of each entry that is not a gap, its level's commonest spelling."""
    if field.name in options.keep_case:
        return labels
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for label, count in zip(labels, field.counts[~field.gaps].tolist(), strict=True):
        groups[fold(label)][label] += count
    level_of = {}
    for folded, spellings in groups.items():
        if len(spellings) > 1 and _is_one_level(field, folded, groups, options):
            level = min(spellings, key=lambda label: (-spellings[label], label))
            level_of.update(dict.fromkeys(spellings, level))
    if level_of:
        other = next(label for label, level in level_of.items() if label != level)
        field.grid.warnings.append(
            f"In the column {field.name!r}, read {shown(other)} as {shown(level_of[other])}. "
            "If they differ, use `keep_case`."
        )
    return [level_of.get(label, label) for label in labels]


def _is_one_level(
    field: Field, folded: str, groups: dict[str, Counter[str]], options: ReadOptions
) -> bool:
    if field.name in options.merge_case or folded in _SHORT_WORDS or set(groups) in _INITIALS:
        return True
    if _GENOTYPE.fullmatch(folded):
        return False
    if sum(map(str.isalpha, folded)) > 2:
        return True
    if field.cells.declared:
        return False
    raise InputError(
        f"The column {field.name!r} has the labels {' and '.join(map(shown, groups[folded]))}, "
        "which hardly differ. If they are one level use `merge_case`, and if not "
        "`keep_case`, with the column's name."
    )


def natural_order(label: str) -> tuple[object, ...]:
    """A sort key that puts s2 before s10, and does not depend on the order of the rows."""
    parts = re.split("([0-9]+)", label.casefold())
    return (*(part.zfill(20) if n % 2 else part for n, part in enumerate(parts)),), label


def rising(name: str, levels: Sequence[str]) -> list[str]:
    """Put the labels of an ordinal column in order, if they show what it is."""
    if len(levels) <= 2:
        return list(levels)
    plain = [re.sub("[-_]", " ", level.casefold()) for level in levels]
    for scale in _SCALES:
        if set(plain) <= set(scale):
            return sorted(levels, key=lambda level: scale.index(plain[levels.index(level)]))
    amounts = [_amount(level) for level in levels]
    units = {re.sub(r"[\W\d_]", "", level).casefold() for level in levels} - {""}
    if None not in amounts and len(set(amounts)) == len(levels) and len(units) <= 1:
        return [level for _, level in sorted(zip(amounts, levels, strict=True))]
    raise InputError(
        f"The labels of the ordinal column {name!r} do not show their order. List them, lowest "
        f"first, as in `levels={shown(name + '=' + ','.join(levels))}`."
    )


def _amount(label: str) -> tuple[float, int] | None:
    """Where a label such as <5, 5-12 or 12+ starts."""
    found = re.search(r"((?<!\w)-)?[0-9]+(\.[0-9]+)?", re.sub(r"(?<=\d),(?=\d{3})", "", label))
    if found is None:
        return None
    return float(found[0]), -1 if label[0] in "<≤" else int(label[0] in ">≥" or label[-1] == "+")
