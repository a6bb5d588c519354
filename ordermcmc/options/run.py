"""All the options of one run."""

from collections.abc import Iterator
from dataclasses import Field, dataclass, field, fields, replace
from difflib import get_close_matches
from typing import Any

from ordermcmc.core.errors import InputError
from ordermcmc.options.model import ModelOptions
from ordermcmc.options.reading import ReadOptions
from ordermcmc.options.sampling import SamplingOptions

GROUPS = (ReadOptions, ModelOptions, SamplingOptions)


@dataclass(frozen=True)
class Options:
    reading: ReadOptions = field(default_factory=ReadOptions)
    model: ModelOptions = field(default_factory=ModelOptions)
    sampling: SamplingOptions = field(default_factory=SamplingOptions)

    @classmethod
    def of(cls, **keywords: Any) -> "Options":
        """Deal keywords out to the groups that declare them."""
        known = [spec.name for group in GROUPS for spec in fields(group)]
        for name in keywords:
            if name not in known:
                close = get_close_matches(name, known, n=1)
                hint = f"Did you mean {close[0]!r}?" if close else f"Use: {', '.join(known)}."
                raise InputError(f"There is no option named {name!r}. {hint}")
        return cls(*(_group_of(group, keywords) for group in GROUPS))

    def items(self) -> Iterator[tuple[Field[Any], Any]]:
        """Each option's declaration, with its value."""
        for group in (self.reading, self.model, self.sampling):
            for spec in fields(group):
                yield spec, getattr(group, spec.name)

    def changed(self, **changes: Any) -> "Options":
        return Options.of(**{spec.name: value for spec, value in self.items()} | changes)

    def with_sampling(self, **changes: Any) -> "Options":
        return replace(self, sampling=replace(self.sampling, **changes))


def _group_of(group: type, keywords: dict[str, Any]) -> Any:
    names = {spec.name for spec in fields(group)}
    return group(**{name: value for name, value in keywords.items() if name in names})
