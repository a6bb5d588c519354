import shlex
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from tests.small_runs import chain_table, command

ODD = ['say "a"', "back\\slash", "two\nlines", "*", "a;b", "β", "del\x7f", "$HOME`x`", "#[c]"]
QUICK = ["--method", "exact", "--no-report", "--quiet", "--jobs", 1]


def trial():
    random = np.random.default_rng(0)
    columns = {
        "dose": random.normal(size=120),
        "age": random.integers(30, 70, 120),
        "sex": random.choice(["f", "m"], 120),
        "time": random.exponential(300, 120).round(),
        "status": random.integers(0, 2, 120),
    }
    return pd.DataFrame(columns)


def pasted(output):
    lines = output.splitlines()
    return lines[lines.index(next(own for own in lines if own.endswith("add:"))) + 1].strip()


def test_the_file_lists_every_column_and_runs_as_the_command_says(table):
    trial().assign(site="north").to_csv(table, index=False)
    result = command("knowledge", table, "--continuous", "age")
    assert "--survival time status" in result.stdout and "Used 120 rows" in result.stdout
    text = Path("table-knowledge.toml").read_text()
    assert tomllib.loads(text)["tiers"] == [["age", "sex"], ["dose"], ["time", "status"]]
    assert "fixed at birth: sex" in text and '"site": it is constant' in text
    _, *words = shlex.split(result.stdout.splitlines()[-1])
    result = command(*words, "--survival", "time", "status", *QUICK)
    assert result.exit_code == 0 and "came first" not in result.stdout


def test_edits_and_the_table_are_never_lost(table):
    out = ["--out", "known.toml"]
    assert command("knowledge", table, *out).exit_code == 0
    assert command("knowledge", table, *out).exit_code == 0
    Path("known.toml").write_text("root = ['a']")
    refused = command("knowledge", table, *out)
    assert refused.exit_code == 2 and "--overwrite" in refused.stderr
    assert Path("known.toml").read_text() == "root = ['a']"
    assert command("knowledge", table, *out, "--overwrite").exit_code == 0
    assert "tiers" in Path("known.toml").read_text()
    assert command("knowledge", table, "--out", table, "--overwrite").exit_code == 2


def test_the_file_is_valid_whatever_the_names(tmp_path):
    frame = chain_table(["Male", *ODD])
    om.knowledge(frame, out=tmp_path / "known.toml")
    post = om.exact(frame, knowledge=tmp_path / "known.toml", quiet=True)
    assert post.options.model.tiers == (("Male",), tuple(sorted(post.dataset.names[1:])))


@pytest.mark.parametrize("given", [[], ["--outcome", "status"], ["--survival", "time", "status"]])
def test_a_run_ends_with_options_that_can_be_pasted(table, given):
    trial().to_csv(table, index=False)
    words = shlex.split(pasted(command("run", table, *given, *QUICK).stdout))
    assert command("run", table, *given, *words, *QUICK, "--out", "again").exit_code == 0
    options = om.load("again").options
    assert options.model.tiers == (("age", "sex"), ("dose", "time"))
    assert options.reading.survival == ("time", "status")


def test_odd_names_can_be_pasted_in_a_shell_and_in_python(table):
    frame = chain_table(["Male; $1 `", "*", "b"])
    frame.to_csv(table, index=False)
    words = shlex.split(pasted(command("run", table, *QUICK).stdout))
    command("run", table, *words, *QUICK, "--out", "again")
    keywords = eval(f"dict({pasted(repr(om.exact(table, quiet=True)))})")
    for post in (om.load("again"), om.exact(frame, quiet=True, **keywords)):
        assert post.options.model.tiers == (("Male; $1 `",), ("*", "b"))


def test_the_options_for_many_columns_are_patterns():
    names = [f"{stem}_t{wave}" for wave in (1, 2) for stem in "abcdefg"]
    post = om.exact(chain_table(names), max_parents=1, quiet=True)
    assert pasted(repr(post)) == "tiers=[['*_t1'], ['*_t2']]"


def test_a_run_with_nothing_to_suggest_names_the_command(table):
    assert "ordermcmc knowledge DATA" in command("run", table, *QUICK).stdout
    assert "ordermcmc knowledge" not in command("run", table, "--root", "a", *QUICK).stdout
