"""How a table is read, and the knowledge that its columns suggest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ordermcmc.core.drafts import replacing
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import printable, short
from ordermcmc.data import Dataset, read_dataset
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.suggestions.order import Suggestion, suggest_order
from ordermcmc.io.knowledge_draft import knowledge_toml
from ordermcmc.options import Options
from ordermcmc.views.knowledge import survival_option, unclear_events
from ordermcmc.views.names import some
from ordermcmc.views.summary import reading_lines


@dataclass(frozen=True, eq=False, repr=False)
class SuggestedKnowledge:
    """A table as a run would read it, with guesses at the order of its columns. Print it."""

    dataset: Dataset
    _suggestion: Suggestion

    @property
    def tiers(self) -> list[list[str]]:
        """The suggested tiers, earliest first."""
        return [list(tier.names) for tier in self._suggestion.tiers]

    @property
    def reasons(self) -> dict[str, str]:
        """Why each column that has a suggested place was put there."""
        return dict(self._suggestion.reasons)

    @property
    def options(self) -> dict[str, Any]:
        """The suggestions as keywords of `sample`: `tiers`, and any `root` and `survival`."""
        roots = {"root": list(self._suggestion.roots)} if self._suggestion.roots else {}
        return {"tiers": self.tiers} | roots | self._survival

    @property
    def _survival(self) -> dict[str, Any]:
        is_given = any(column.is_survival for column in self.dataset.columns)
        return {} if is_given else survival_option(self._suggestion)

    def to_toml(self) -> str:
        """The text of the knowledge file."""
        return knowledge_toml(self.dataset, self._suggestion)

    def write(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the knowledge file. One that says anything else is replaced only if asked."""
        path, content = Path(path).expanduser(), self.to_toml().encode()
        if path.is_file() and not overwrite and path.read_bytes() != content:
            raise InputError(
                f"The file {path} exists, and may hold your edits. "
                "Choose another `out`, or replace it with `overwrite=True`."
            )
        with replacing(path) as draft:
            draft.write_bytes(content)

    def __repr__(self) -> str:
        dataset, suggestion = self.dataset, self._suggestion
        assert dataset.options is not None
        lines = reading_lines(dataset, dataset.options.missing)
        if not (dataset.cluster or dataset.time):
            lines.append("  Rows count as independent: no subjects or time were found.")
        if dataset.subjects is not None:
            is_constant = Clusters(dataset.subjects).is_constant
            own = [short(column.name) for column in dataset.columns if is_constant(column)]
            lines += [f"  The same in all of a cluster's rows: {some(own)}"] * bool(own)
        lines += [*(f"Warning: {warning}" for warning in dataset.warnings), ""]
        if len(suggestion.tiers) > 1:
            lines.append("Suggested tiers, earliest first. Check them: they are guesses.")
            lines += [
                f"  {number}. {some(list(map(short, tier.names)))} ({tier.title})"
                for number, tier in enumerate(suggestion.tiers, 1)
            ]
        else:
            lines.append("The names, labels and values suggest no order.")
        if suggestion.undated:
            lines.append(f"  In no tier: {some(list(map(short, suggestion.undated)))}")
        if pair := self._survival.get("survival"):
            lines.append(f"If {pair[0]} is a time until an event, add `survival={pair}`.")
        return "\n".join(map(printable, [*lines, *unclear_events(suggestion)]))


def knowledge(
    data: Any, *, out: str | Path | None = None, overwrite: bool = False, **reading: Any
) -> SuggestedKnowledge:
    """Read a table as `sample` would, and suggest the order of its columns. Nothing is applied.

    Parameters
    ----------
    data
        A DataFrame, an array, or the path of a table.
    out, overwrite
        A knowledge file to write, for `sample(data, knowledge=out)` once you have edited it, and
        whether it may replace one that is there.
    **reading
        The options of `sample` that say how to read the table.
    """
    options = Options.of(**reading)
    if (options.model, options.sampling) != (Options().model, Options().sampling):
        raise InputError("Nothing is run here. Pass only options for reading the table.")
    dataset = read_dataset(data, options.reading, guesses_keys=True)
    suggested = SuggestedKnowledge(dataset, suggest_order(dataset))
    if out is not None:
        path = Path(out).expanduser()
        if dataset.source and path.exists() and path.samefile(Path(data).expanduser()):
            raise InputError(f"{path} is the table itself. Choose another `out`.")
        suggested.write(path, overwrite=overwrite)
    return suggested
