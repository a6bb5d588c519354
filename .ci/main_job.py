"""What a user does first, with the installed command: run, resume, plot, predict and load."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import ordermcmc as om


def ordermcmc(*words: str) -> None:
    subprocess.run(
        [Path(sys.executable).with_name("ordermcmc"), *words], check=True, stdout=subprocess.DEVNULL
    )


assert Path(om.__file__).is_relative_to(sys.prefix), "This is not the installed package."
random = np.random.default_rng(0)
treated, age = random.random(300) < 0.5, random.normal(50, 10, 300)
pressure = 100 + 0.5 * age - 8 * treated + random.normal(0, 4, 300)
table = pd.DataFrame({"arm": np.where(treated, "drug", "none"), "age": age, "pressure": pressure})
table.to_csv("trial.csv", index=False)

run = ("run", "trial.csv", "--out", "result", "--seed", "1", "--quiet")
ordermcmc(*run, "--tolerance", "0.02")
ordermcmc(*run, "--resume")
ordermcmc("plot", "result")
ordermcmc("predict", "result", "trial.csv", "--target", "pressure", "--out", "predicted.csv")

post = om.load("result")
assert post.converged and post.links.loc["arm", "pressure"] > 0.95
assert np.std(pd.read_csv("predicted.csv")["mean"] - pressure) < 4.5
assert "pressure" in Path("result/report.html").read_text("utf-8")
print(f"The main job passed on Python {sys.version.split()[0]}, NumPy {np.__version__}.")
