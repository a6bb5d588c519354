"""Widening the candidates: look at the posterior, extend its likely sets, and look again."""

import numpy as np

from ordermcmc.core.arrays import unpack_parents
from ordermcmc.families.plausible import set_shares
from ordermcmc.families.search.budget import COUNTED
from ordermcmc.families.search.by_size import ParentSetSearch
from ordermcmc.families.search.candidates import Members, Widening, choose_bases, widen
from ordermcmc.families.search.outside import FEWEST_PROBES, Probing, mass_outside
from ordermcmc.families.search.pruning import early_floor
from ordermcmc.families.sets import Index, keys_of

# A set with this probability becomes a base. Sets under the log ratio cannot reach it.
LIKELY, LIKELY_LOG_RATIO = 0.004, -6.0
# Rounds end when no variable has this much probability on sets that are new.
SETTLED = 0.1
SPARE_CANDIDATES = 12


class Rounds:
    """Adds sets beyond those scored in full to a search."""

    def __init__(self, search: ParentSetSearch) -> None:
        self.search = search
        self.variables = len(search.choices)
        self.likely: list[dict[Members, float]] = [{} for _ in search.choices]
        self.bases: dict[int, list[list[Members]]] = {}
        self.to_probe = set(range(self.variables))
        search.mass_outside = [0.0] * self.variables
        self.screened = [Index(search.sets_of(own.child, 0).parents) for own in search.choices]

    def run(self) -> None:
        search = self.search
        while True:
            search.look()
            new_mass = max(map(self._note_likely, range(self.variables)))
            is_last = search.rounds == search.budget.rounds
            if is_last or (search.rounds and new_mass < SETTLED):
                heaviest_find = self._probe()
                if is_last or heaviest_find < SETTLED:
                    break
            search.rounds += 1
            self._widen()
        search.dropped += sum(result.dropped for result in search.widened.values())

    def _note(self, child: int, shares: dict[Members, float]) -> list[float]:
        """Record each likely set's greatest probability, and return those of the new ones."""
        likely = self.likely[child]
        shares = {members: share for members, share in shares.items() if share >= LIKELY}
        least = self.search.full_size - len(self.search.choices[child].required)
        new = [share for key, share in shares.items() if key not in likely and len(key) >= least]
        likely.update({key: max(share, likely.get(key, 0)) for key, share in shares.items()})
        return new

    def _note_likely(self, child: int) -> float:
        sets = self.search.sets_of(child, LIKELY_LOG_RATIO)
        shares, _ = set_shares(sets, self.search.fits(child))
        rows = np.flatnonzero(shares >= LIKELY)
        rows = rows[np.argsort(-sets.log_weight[rows])]  # This settles ties in their shares.
        required = self.search.choices[child].required.tolist()
        keys = [
            tuple(p for p in s if p not in required) for s in unpack_parents(sets.parents[rows])
        ]
        return sum(self._note(child, dict(zip(keys, shares[rows], strict=True))))

    def _probe(self) -> float:
        """Estimate the mass outside. Return the probability of the heaviest new set met there.

        A child whose sets have not changed since keeps its estimate.
        """
        search, budget = self.search, self.search.budget
        search.progress.stage("Estimating what the candidates leave out")
        sizes = range(search.full_size, search.bound)
        probes = budget.per_child(budget.probing, search.model, FEWEST_PROBES, budget.probes)
        children, self.to_probe, heaviest = sorted(self.to_probe), set(), 0.0
        tasks = (
            Probing(search.choices[j], search.sets_of(j, COUNTED), search.fits(j), sizes, probes)
            for j in children
        )
        for number, (mass, finds) in enumerate(
            search.workers.map(mass_outside, search.model, tasks)
        ):
            search.mass_outside[children[number]] = mass
            heaviest = max([heaviest, *self._note(children[number], finds)])
            search.progress.advance((number + 1) / len(children))
        return heaviest

    def _widen(self) -> None:
        search = self.search
        search.progress.stage(f"Widening the candidate parents, round {search.rounds}")
        tasks = [t for t in self._widenings() if t.bases != self.bases.get(t.choices.child)]
        results = search.workers.map(widen, search.model, tasks)
        for number, (task, result) in enumerate(zip(tasks, results, strict=True)):
            child = task.choices.child
            is_new = self.screened[child].find(keys_of(result.sets.parents)) < 0
            search.widened[child] = result._replace(sets=result.sets.pick(is_new))
            search.scored += result.scored
            self.bases[child] = task.bases
            self.to_probe.add(child)
            search.progress.advance((number + 1) / len(tasks))

    def _widenings(self) -> list[Widening]:
        search, budget = self.search, self.search.budget
        asked = search.model.options.candidates
        limit = None if asked == "auto" else int(asked)
        most_bases = budget.per_child(budget.widening, search.model, 64, budget.bases)
        floor = early_floor(search.prune, search.full_size + 1, most_bases * self.variables**2)
        chosen = []
        for own, likely in zip(search.choices, self.likely, strict=True):
            most_members = min(search.bound - len(own.required), len(own.pool)) - 1
            if most_members >= 0:
                chosen.append((own, choose_bases(likely, most_members, most_bases, limit)))
        extended = sum(
            len(level)
            for own, bases in chosen
            for level in bases[max(search.full_size - len(own.required), 0) :]
        )
        affordable = int(budget.kept_by_candidates / max(extended, 1))
        tasks = []
        for own, bases in chosen:
            in_bases = sum(map(len, bases[1:2]))
            candidates = limit or max(affordable, in_bases + SPARE_CANDIDATES)
            tasks.append(Widening(own, bases, search.full_size, candidates, floor))
        return tasks
