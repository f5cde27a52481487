"""Writes sp500_returns.csv and sp500_peers.json. Needs the package arch, which ships the index's closing prices."""

import json
from pathlib import Path

import arch
import arch.data.sp500
import numpy as np
from arch.bootstrap import CircularBlockBootstrap, StationaryBootstrap, optimal_block_length

HERE = Path(__file__).parent


def sharpe(returns):
    return np.sqrt(252) * returns.mean() / returns.std(ddof=1)


def main():
    returns = (100 * arch.data.sp500.load()["Adj Close"].pct_change())["2015":].round(4).rename("percent")
    returns.to_csv(HERE / "sp500_returns.csv")
    series = {
        "returns": returns.to_numpy(),
        "squares": returns.to_numpy() ** 2,
        "sizes": returns.abs().to_numpy()[:250],
    }
    peers = {"arch": arch.__version__, "lengths": {}, "intervals": {}}
    for name, values in series.items():
        peers["lengths"][name] = optimal_block_length(values).iloc[0].to_dict()
    for kind, scheme in ("stationary", StationaryBootstrap), ("circular", CircularBlockBootstrap):
        resamples = scheme(20, series["returns"], seed=1)
        peers["intervals"][kind] = {
            text: resamples.conf_int(function, 100_000, method="percentile").ravel().tolist()
            for text, function in (
                ("sqrt(252) * mean(x) / std(x)", sharpe),
                ("mean(abs(x))", lambda x: np.abs(x).mean()),
            )
        }
    (HERE / "sp500_peers.json").write_text(json.dumps(peers, indent=1) + "\n")


if __name__ == "__main__":
    main()
