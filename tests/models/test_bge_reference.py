import pandas as pd
import pytest

from tests.models.tables import model_of, score_of


def test_bge_agrees_with_bnlearn_and_bidag(shared):
    reference = pd.read_csv(shared / "reference/family-scores.csv", keep_default_na=False)
    rows = reference[reference["score"] == "bge"]
    assert len(rows)
    for (name, hyper), families in rows.groupby(["dataset", "hyper"]):
        settings = dict(setting.split("=") for setting in hyper.split(";"))
        model = model_of(
            shared / "data" / f"{name}.csv",
            score="bge",
            bge_convention="bnlearn" if settings.get("nu") == "colmeans" else "bidag",
            bge_am=float(settings.get("iss.mu") or settings["am"]),
            bge_aw=float(settings.get("iss.w") or settings["aw"]),
        )
        for family in families.itertuples():
            score = score_of(model, family.child, filter(None, family.parents.split(";")))
            assert score == pytest.approx(family.log_score, abs=1e-8, rel=0)
