"""What the page needs to spell commands: for a pair's effect, and for a run with new tiers."""

import ast
import re
from typing import Any

from ordermcmc.options.spelling import as_flags, extended, flag
from ordermcmc.result import Result
from ordermcmc.views.knowledge import suggestion_for

KNOWLEDGE_FILE = "knowledge.toml"
REPLACED = ("knowledge", "tiers", "forbid_within_tier")
"""The new file takes the place of these options. Other knowledge may stand in both."""

_SHELL_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s"'])+""")


def effect_words(post: Result, *, is_in_folder: bool) -> list[dict[str, Any]]:
    """Each variable as Python and a shell want it. A name that hides signs gets no shell word."""
    if not (post.dataset.rows and post.account.rebuildable):
        return []
    return [
        {
            "python": repr(column.label),
            "shell": as_flags({"root": column.name}).partition(" ")[2]
            if is_in_folder and column.name.isprintable()
            else None,
            "isCause": not column.is_survival,
        }
        for column in post.dataset.columns
    ]


def tier_editor(post: Result) -> dict[str, Any] | None:
    """The tiers to start from, the rest of the knowledge file, and the command that reads it."""
    dataset, model = post.dataset, post.options.model
    if not (dataset.rows and post.account.command):
        return None
    tiers, reasons = list(model.tiers), {}
    if not tiers:
        suggestion = suggestion_for(post)
        is_an_order = len(suggestion.tiers) > 1
        tiers = [tuple(own.names) for own in suggestion.tiers if is_an_order]
        reasons = suggestion.reasons
    number = {name: place for place, name in enumerate(dataset.names)}
    command = without_options(post.account.command, REPLACED)
    entries = ["root", "outcome", "treatment", "forbid", "require", "allow", "symmetric_odds"]
    if command == without_options(command, ["edge_odds"]):  # Any came from the earlier file.
        entries.append("edge_odds")
    return {
        "names": dataset.names,
        "isSuggested": bool(tiers and not model.tiers),
        "tiers": [
            {
                "members": sorted(number[name] for name in names if name in number),
                "isClosed": place in model.forbid_within_tier,
            }
            for place, names in enumerate(tiers, 1)
        ],
        "reasons": [reasons.get(name, "") for name in dataset.names],
        "entries": {name: value for name in entries if (value := getattr(model, name))},
        "file": KNOWLEDGE_FILE,
        "command": extended(command, {"knowledge": KNOWLEDGE_FILE}),
    }


def without_options(command: str, names: list[str] | tuple[str, ...]) -> str:
    """A command or a call, less these options, each of which takes one value."""
    if command.startswith("om."):
        call = ast.parse(command, mode="eval").body
        assert isinstance(call, ast.Call)
        call.keywords = [own for own in call.keywords if own.arg not in names]
        return ast.unparse(call)
    words, flags, kept = iter(_SHELL_WORD.findall(command)), set(map(flag, names)), []
    for word in words:
        if word in flags:
            next(words, None)
        else:
            kept.append(word)
    return " ".join(kept)
