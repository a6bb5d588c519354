"""What an analyst who knew the order would run."""

import numpy as np
import pandas as pd


def regression(table: pd.DataFrame, source: object, target: object, given: list) -> np.ndarray:
    """Least squares on complete rows: the source's slope, and the ends of its HC3 interval."""
    from statsmodels.api import OLS

    rows = table[[source, *given, target]].replace({"no": 0, "yes": 1}).dropna()
    x = pd.get_dummies(rows.infer_objects().drop(columns=target), drop_first=True).astype(float)
    fit = OLS(rows[target].to_numpy(float), np.column_stack([x, np.ones(len(x))])).fit(
        cov_type="HC3"
    )
    return np.array([fit.params[0], *fit.conf_int()[0]])


def cox(table: pd.DataFrame, source: str, time: str, event: str) -> np.ndarray:
    """The hazard ratio given all other columns, and its interval, by lifelines."""
    from lifelines import CoxPHFitter

    found = CoxPHFitter().fit(table.dropna(), time, event).summary.loc[source]
    return found[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]].to_numpy(float)


def dowhy(table: pd.DataFrame, source: str, target: str, on_treated: bool) -> float:
    """Its propensity weighting in the complete rows, with all other columns as confounders."""
    from dowhy import CausalModel

    rows = pd.get_dummies(table.dropna(), drop_first=True).astype(float)
    confounders = list(rows.columns.drop([source, target]))
    rows[confounders] = (rows[confounders] - rows[confounders].mean()) / rows[confounders].std()
    model = CausalModel(rows.astype({source: bool}), source, target, common_causes=confounders)
    estimate = model.estimate_effect(
        model.identify_effect(proceed_when_unidentifiable=True),
        method_name="backdoor.propensity_score_weighting",
        target_units="att" if on_treated else "ate",
    )
    return float(estimate.value)
