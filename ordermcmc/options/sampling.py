"""Which method runs, and for how long."""

from dataclasses import dataclass

from ordermcmc.core.errors import InputError
from ordermcmc.options.fields import check_choices, option, positive, settle, whole


@dataclass(frozen=True)
class SamplingOptions:
    """Options left as None are filled in before an engine sees them."""

    method: str = option(
        "order",
        "order (order-MCMC), exact (subset recursion), enumerate (every DAG), structure "
        "(structure-MCMC) or hillclimb (a set of high-scoring DAGs).",
        metavar="NAME",
    )
    weighting: str | None = option(
        None,
        "Count a DAG once per order that it fits (the default where possible), or once.",
        choices=("order", "dag"),
    )
    tolerance: float = option(
        0.005,
        "Stop when chains agree and no edge or Markov error exceeds this. With an outcome among "
        "over 50 columns, the default is 0.02.",
        metavar="X",
    )
    max_time: float = option(
        600.0, "Limit on all stages, from reading to the last file written.", metavar="SECONDS"
    )
    seed: int | None = option(None, "Random seed; drawn and recorded if not given.", metavar="N")
    chains: int = option(4, "Independent chains.", metavar="N")
    jobs: int | None = option(None, "Cores to use; all of them if not given.", metavar="N")
    moves: str = option(
        "relocate",
        "The mix of order moves, such as relocate:1,swap:0.5,adjacent:2.",
        metavar="MIX",
    )
    tempering: bool = option(True, "Heat and cool the order chain, to cross between modes.")
    start: str = option(
        "random",
        "Where chains start. For order-MCMC, empty is the same as random.",
        choices=("random", "greedy", "empty"),
    )
    restarts: int = option(100, "Searches that hill-climbing makes.", metavar="N")

    def __post_init__(self) -> None:
        check_choices(self)
        for name in ("tolerance", "max_time"):
            settle(self, name, positive(name, getattr(self, name)))
        for name, least in (("seed", 0), ("chains", 2), ("jobs", 1), ("restarts", 1)):
            if getattr(self, name) is not None:
                settle(self, name, whole(name, getattr(self, name), least))
        _read_mix(self.moves)

    @property
    def move_mix(self) -> dict[str, float]:
        """Moves of each kind for every variable in one step."""
        return _read_mix(self.moves)


def _read_mix(text: str) -> dict[str, float]:
    mix = {"relocate": 0.0}
    for part in str(text).split(","):
        name, _, share = (word.strip() for word in part.partition(":"))
        try:
            mix[name] = float(share or 1)
        except ValueError:
            mix[name] = -1.0
        if not 0 <= mix[name] <= 1000:
            raise InputError(f"`moves` gives {name} the share {share!r}. Use 0 to 1000.")
    unit = mix["relocate"] or max(mix.values())
    if unit == 0:
        raise InputError("`moves` gives every move the share 0. Give one of them more.")
    return {name: share / unit for name, share in mix.items()}
