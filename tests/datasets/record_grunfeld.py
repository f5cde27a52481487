"""Writes grunfeld_peers.json: what statsmodels and wildboottest say of the Grunfeld panel. It needs both."""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from wildboottest.wildboottest import WildboottestCL

HERE = Path(__file__).parent
DRAWN = 999_999


def run_peer(y, design, cluster, weights):
    test = WildboottestCL(design, y, cluster, R=np.eye(design.shape[1])[0], B=DRAWN, seed=1, parallel=False)
    test.get_scores(bootstrap_type="11", impose_null=True)
    test.get_weights(weights_type=weights)
    for step in test.get_numer, test.get_denom, test.get_tboot, test.get_vcov, test.get_tstat, test.get_pvalue:
        step()
    return test


def answers(panel, tested, absorb, null):
    """wildboottest has no null but 0, so the response is shifted. A factor is given as its dummies."""
    other = {"value": "capital", "capital": "value"}[tested]
    constants = pd.get_dummies(panel[absorb]).to_numpy(float) if absorb else np.ones(len(panel))
    design, firm = np.c_[panel[[tested, other]], constants], panel.firm.factorize()[0]
    fit = sm.OLS(panel.invest.to_numpy(), design).fit(cov_type="cluster", cov_kwds={"groups": firm})
    shifted = (panel.invest - null * panel[tested]).to_numpy()
    exact, webb = (run_peer(shifted, design, firm, weights) for weights in ("rademacher", "webb"))
    return {
        "test": tested,
        "absorb": absorb,
        "null": null,
        "estimate": fit.params[0],
        "standard_error": fit.bse[0],
        "statistic": float(exact.t_stat),
        "rademacher_pvalue": exact.pvalue,
        "rademacher_beyond": int(np.sum(abs(exact.t_boot) > abs(exact.t_stat) * (1 + 1e-9))),
        "rademacher_order_statistics": np.sort(exact.t_boot)[1024::127].tolist(),
        "webb_pvalue": webb.pvalue,
    }


if __name__ == "__main__":
    panel = pd.read_csv(HERE / "grunfeld.csv")
    cases = [
        answers(panel, tested, absorb, null)
        for absorb in (None, "firm", "year")
        for tested, null in (("value", 0), ("capital", 0), ("capital", 0.3))
    ]
    tools = {name: version(name) for name in ("statsmodels", "wildboottest")}
    lines = ",\n".join(map(json.dumps, cases))
    head = json.dumps({"tools": tools, "webb_replicates": DRAWN})[:-1]
    (HERE / "grunfeld_peers.json").write_text(f'{head}, "cases": [\n{lines}\n]}}\n')
