"""Small tables, and ways to run the program on them."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

import ordermcmc as om
from ordermcmc.cli import main

PROGRAM = [sys.executable, "-m", "ordermcmc"]
ODD_NAMES = ["<script>", "=1+1", "$x^$", "a/b", "β-Zelle", "[bold]\x1b[2Jx"]


def chain_table(names="abcd", rows=80, noise=0.25, seed=0):
    """Each column is a noisy copy of the one before it."""
    flips = np.random.default_rng(seed).random((rows, len(names))) < noise
    flips[:, 0] = np.arange(rows) % 2
    return pd.DataFrame(np.where(flips.cumsum(axis=1) % 2, "yes", "no"), columns=list(names))


@cache
def sampled():
    return om.sample(chain_table(), seed=1)


@cache
def enumerated(weighting="order", directions="auto"):
    options = {"directions": directions, "weighting": weighting}
    return om.exact(chain_table(), method="enumerate", seed=1, **options)


def command(*words):
    """The program in this process. An exception that it lets through fails the test."""
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


def start(*words, **environment):
    """The program in a process of its own."""
    return subprocess.Popen(
        [*PROGRAM, *map(str, words)],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def contents(folder, pattern="*"):
    return {path.name: path.read_bytes() for path in Path(folder).glob(pattern)}
