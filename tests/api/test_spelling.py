"""The command that repeats a run."""

import ast
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest

import ordermcmc as om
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


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        ("Add `missing='drop'` or `overwrite=True`.", "Add --missing drop or --overwrite."),
        ("`max_parents` is 0; `candidates=0`", "--max-parents is 0; --candidates 0"),
        ("`missing_code='body mass=999'`", "--missing-code 'body mass=999'"),
        ("`survival=('TIME', 'dead')`", "--survival TIME dead"),
        ("The column '`x`' and `ignore='a`b'`", "The column '`x`' and `ignore='a`b'`"),
    ],
)
def test_the_command_line_spells_options_as_flags(message, typed):
    assert spelling.with_flags(message) == typed


def test_no_message_of_the_library_quotes_a_flag():
    package = Path(om.__file__).parent
    quoting = [
        f"{path.name}:{node.lineno}"
        for path in package.rglob("*.py")
        if path.parent.name != "cli"
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and re.search(r"(?<![`\w])--[a-z]", str(node.value))
    ]
    assert quoting == []
