"""The command that repeats a run."""

import shlex
from types import SimpleNamespace

import pytest

from ordermcmc.options import spelling


@pytest.mark.skipif(spelling.os.name == "nt", reason="for POSIX shells")
@pytest.mark.parametrize("word", ["my table.csv", "a;b", "it's", 'a"b', "$x^$", "a\\", "β", "a\\b"])
def test_a_posix_shell_reads_each_word_back(word):
    command = spelling.repeat_command("t.csv", {"ignore": word})
    assert shlex.split(command)[-1] == word
    assert '"$' not in command


def test_windows_gets_no_single_quotes(monkeypatch):
    monkeypatch.setattr(spelling, "os", SimpleNamespace(name="nt", PathLike=spelling.os.PathLike))
    keywords = {"tiers": ("a;b", "R&D $"), "ignore": 'x"', "seed": 1}
    assert spelling.repeat_command(r"C:\my data\t.csv", keywords) == (
        r'ordermcmc run "C:\my data\t.csv" --tiers "a;b" --tiers "R&D $" --ignore "x""" --seed 1'
    )
