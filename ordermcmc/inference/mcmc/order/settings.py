"""Every choice in the order sampler that affects its speed and not its target.

`benchmarks/ablation.py` turns off each mechanism in turn.
"""

from typing import NamedTuple


class Mechanisms(NamedTuple):
    subsampling: bool = True
    restricted_sweeps: bool = True
    antithetic_moves: bool = True
    annealing: bool = True
    mode_jumps: bool = True


# Subsampling. A set that weighs under this share of its heaviest subset is dominated.
DOMINATED = 0.1
# Sweeps between draws. The replicas share one, so its noise counts for all of them.
SUBSAMPLE_PERIOD = 3

# Antithetic moves. Without some noise around the opposite quantile, the chain is periodic.
JITTER = 0.1

# Restricted sweeps. A set's relevance is the sum of its probabilities in warm-up's full sweeps.
LEAST_RELEVANCE = 0.1
# A restricted sweep must be this many times cheaper, to make up for the children it holds still.
LEAST_GAIN = 1.2
# Full sweeps get this share of the work, but come often enough to free held children and, in
# warm-up, to measure relevance.
FULL_SHARE = 0.1
LONGEST_ROUND, LONGEST_ROUND_IN_WARM_UP = 32, 8

# Annealings a chain. Four chains miss a mode in which a twentieth of them end one time in 27.
ANNEALINGS = 16
# Up to so many variables, the heaviest DAG is found exactly within about 10 ms.
WIDEST_EXACT_SEARCH = 18
# The error that the replicas' differences imply may be so many times the tolerance.
AGREEMENT = 1.5
# Annealing has done most of the warming up, and each sweep gives eight draws.
FIRST_WINDOW_SWEEPS = 8
# In the second window the chains settle. Only from the third do their errors mean something.
FIRST_MEASURED_WINDOW = 2
# Past this much sampling, the draws are worth more than a better plan.
LONGEST_WINDOW_SECONDS = 60.0

# Barriers. Eight times a coin's variance means one, which relocations do not cross.
BARRIER_DIFFICULTY = 2.0
# Jumps aim to bring it to about half a coin's.
GOAL = 0.15
# Beside a plain sweep's work. More gains little, as the other variables must move too.
MOST_EXTRA_WORK = 2.0
# Bounds the time to cluster the slow pairs.
MOST_SLOW_PAIRS = 400

# Pairs under DAG weighting. A sweep draws an edge of even direction this many more times than
# others, and needs no pair for a rarer link than that.
REVERSALS, RAREST_LINK = 8, 0.1

# Mode jumps. Each window adds this many reference DAGs; a jump's cost grows with their number.
NEW_REFERENCES = 32
# Edges rarer than this come and go, and would only keep orders from fitting a reference.
RARE_EDGE = 0.15
# Jumps of more variables than these, all or a cluster's, are hardly ever accepted.
WIDEST_GLOBAL_JUMP, WIDEST_CLUSTER = 64, 96
# Jumps that cover every variable, in blocks of this size, get this share beside the other work.
BLOCK_SIZE, JUMP_SHARE = 16, 0.2
