import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ordermcmc as om
from ordermcmc.cli import main


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("effect") / "run"
    old = rng.random(400) < 0.5
    dose = 1e-9 * (2 * old + rng.normal(size=400))
    table = pd.DataFrame({"age": np.where(old, "old", "=young"), "dose": dose})
    table["cost"] = 1e9 * dose + 3 * old + rng.normal(size=400)
    om.sample(table, root="age", outcome="cost", out=folder, seed=1, report=False, quiet=True)
    return folder


def test_a_run_writes_the_effects_on_its_outcomes(run):
    written, again = pd.read_csv(run / "effect.csv"), om.load(run).total_effects()
    header = "source,target,from,to,level,mean,lower,upper,mcse,probability,identified,overlap"
    assert ",".join(written.columns) == header
    assert written.target.tolist() == ["cost", "cost"] and written["from"][0] == "'=young"
    assert written["mean"].tolist() == pytest.approx(again["mean"].tolist(), rel=1e-7)
    assert float(written.to[1]) == pytest.approx(again.to[1], rel=1e-7, abs=0)


def test_the_command_gives_the_effect_and_what_to_adjust_for(run):
    words = [
        "effect",
        str(run),
        "dose",
        "cost",
        "--from",
        "0",
        "--to",
        "1e-9",
        "--given",
        "age=old",
    ]
    result = CliRunner().invoke(main, words)
    effect = om.load(run).effect("dose", "cost", (0, 1e-9), given={"age": "old"})
    assert result.exit_code == 0 and f"means: {effect.mean:.4g}," in result.output
    assert effect.lower < 1 < effect.upper and "1.000  age" in result.output


@pytest.mark.parametrize("words", [["dose", "cost", "--to", "1"], ["dose", "price"]])
def test_a_bad_question_is_one_message(run, words):
    assert CliRunner().invoke(main, ["effect", str(run), *words]).exit_code == 2
