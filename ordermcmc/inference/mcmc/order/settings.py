"""Every choice in the order sampler that affects its speed and not its target.

`benchmarks/ablation.py` turns off each mechanism in turn.
"""

from typing import NamedTuple


class Mechanisms(NamedTuple):
    subsampling: bool = True
    restricted_sweeps: bool = True
    antithetic_relocation: bool = True
    adaptive_scan: bool = True
    pilot_runs: bool = True
    mode_jumps: bool = True
    tempered_transitions: bool = True
    edge_reversals: bool = True


# Subsampling. A set that weighs under this share of its heaviest subset is dominated.
DOMINATED = 0.1

# Antithetic relocation. Without some noise around the opposite quantile, the chain is periodic.
JITTER = 0.1

# Restricted sweeps. A set's relevance is the sum of its probabilities in warm-up's full sweeps.
LEAST_RELEVANCE = 1e-4
# Sets this relevant also bring in their dominated supersets, and their equivalent families.
USUAL_RELEVANCE = 0.03
# Pilot runs pass through poor orders, in which other sets matter.
PILOT_RELEVANCE = 0.01
# A restricted sweep must be this many times cheaper, to make up for the children it holds still.
LEAST_GAIN = 2.0
# Full sweeps get this share of the work, but come often enough to free held children and, in
# warm-up, to measure relevance.
FULL_SHARE = 0.1
SHORTEST_ROUND, LONGEST_ROUND, LONGEST_ROUND_IN_WARM_UP = 4, 32, 8

# Pilot runs. The first window's 32 steps then hold eight a chain, each cooled over these sweeps.
PILOT_STEPS, PILOT_SWEEPS = 4, 30
# In the second window the chains settle. Only from the third do their errors mean something.
FIRST_MEASURED_WINDOW = 2
# Past this much sampling, the draws are worth more than a better plan.
LONGEST_WINDOW_SECONDS = 60.0

# Adaptive scan. No feature is worth extra effort below half the variance of a fair coin.
LOWEST_GOAL = 0.12
# Beside a plain step's work. More gains little, as the other variables must move too.
MOST_EXTRA_WORK = 2.5
# Less would round to no more visits.
LEAST_EXTRA_EFFORT = 1.5
# Bounds the time to cluster them.
MOST_SLOW_PAIRS = 400
# Eight times a coin's variance means a barrier, which relocations do not cross.
BARRIER_DIFFICULTY = 2.0

# Edge reversals. Under DAG weighting they, and not relocations, get most of the extra effort.
RELOCATION_SHARE_WITH_DAG = 0.3
# A step reverses an even edge this often, and never one whose rarer direction is below that.
REVERSALS, RAREST_DIRECTION = 4, 0.002

# Mode jumps. Each window adds this many reference DAGs; a jump's cost grows with their number.
NEW_REFERENCES = 32
# Edges rarer than this come and go, and would only keep orders from fitting a reference.
RARE_EDGE = 0.15
# Jumps of more variables than these, all or a cluster's, are hardly ever accepted.
WIDEST_GLOBAL_JUMP, WIDEST_CLUSTER = 64, 96

# Tempered transitions. At the top, a block's strongest parents are worth this many bits.
BITS_AT_THE_TOP = 24
# To be accepted as often, a transition's length must grow with its block and its depth squared.
SWEEPS_PER_MEMBER_AND_SQUARED_DEPTH = 0.055
# Longer transitions would hold up Ctrl-C. Wider tables are covered by overlapping blocks.
WIDEST_TRANSITION, BLOCK_SIZE = 30, 16

# Block moves that cover every variable get these shares beside a step's other work.
TRANSITION_SHARE, JUMP_SHARE = 0.1, 0.1

# The mode check. A transition's end counts if it is at most this much lighter than its start.
RETURN_BITS = 4.0
# A mode in which a twentieth of all coolings end is then missed under one time in twenty.
ROUND_TRIPS = 60
# An edge this improbable is taken to belong to a mode that the chains have not been in. At
# 1e-3 the hundreds of ends on a wide table met some by chance, and each cost all the draws so far.
UNVISITED = 1e-6
# Once only round trips are lacking, transitions get this much beside the other work.
LAST_TRANSITION_SHARE = 3.0
