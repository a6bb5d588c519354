"""A knowledge file to edit: every column, in its suggested tier, with the reason."""

import json
from collections.abc import Iterator, Sequence

from ordermcmc.core.text import printable
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.suggestions.order import Suggestion
from ordermcmc.options.spelling import with_flags

_PREFACE = """\
# What is known of the order of the columns. Edit it, and give it to a run with `knowledge`.
# The tiers are guesses from names, labels and values: check each one.
#
# No edge leads to an earlier tier. Edges within a tier are free, and so is a column in no tier.
# Move a line to move its column, and add [ ], for another tier. "item*" is a pattern.
"""
_FURTHER = """\
outcome = []  # Columns that cause no other.
forbid = []  # Edges that cannot be, as in [["later", "earlier"]].
require = []  # Edges that must be.
"""


def knowledge_toml(dataset: Dataset, suggestion: Suggestion) -> str:
    about = {
        column.name: "; ".join(
            filter(None, [suggestion.reasons.get(column.name), column.kind, column.description])
        )
        for column in dataset.columns
    }

    def entries(names: Sequence[str], indent: str) -> Iterator[str]:
        return (f"{indent}{_string(name)},  {_comment(about[name])}" for name in names)

    lines = [with_flags(_PREFACE), "tiers = ["]
    for number, tier in enumerate(suggestion.tiers, 1):
        lines += [f"  [  # Tier {number}: {tier.title}", *entries(tier.names, "    "), "  ],"]
    lines.append("]")
    if suggestion.undated:
        lines += [
            "",
            "# In no tier, since their names give no time. Move them to where they belong.",
        ]
        lines += entries(suggestion.undated, "#   ")
    lines.append("")
    if suggestion.roots:
        lines.append("# So that no column outside the tiers causes these. Once none is, empty it.")
    roots = ", ".join(map(_string, suggestion.roots))
    lines += [
        f"root = [{roots}]  # Columns that no other causes, such as a randomised arm.",
        _FURTHER,
    ]
    if others := _other_columns(dataset):
        lines.append("# These columns are no variables of the network.")
        lines += [f"#   {_string(name)}: {printable(role)}" for name, role in others.items()]
    return "\n".join(lines).rstrip("\n") + "\n"


def _other_columns(dataset: Dataset) -> dict[str, str]:
    options = dataset.options
    assert options is not None
    roles = {
        **dict.fromkeys(options.covariate, "every variable is adjusted for it"),
        **dict.fromkeys(dataset.groupings, "rows are compared within its groups"),
        **{name: with_flags(reason) for name, reason in dataset.set_aside.items()},
        **{own.event.name: f"the event of {own.name}" for own in dataset.columns if own.event},
        **dict.fromkeys(dataset.time, "it orders the rows"),
        dataset.cluster or "": "it says which rows belong together",
        options.weights or "": "it holds the rows' weights",
        options.interventions or "": "it says what was set from outside",
    }
    return {name: role for name, role in roles.items() if name}


def _string(text: str) -> str:
    """A TOML string. JSON's escapes are TOML's too, but leave some unprintable signs bare."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(sign if sign.isprintable() else f"\\U{ord(sign):08X}" for sign in quoted)


def _comment(text: str) -> str:
    return f"# {printable(text)}"
