"""One fit by us or by a peer, with the CPU time of its sampling. Each uses one core."""

import os
import resource
import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
from threadpoolctl import threadpool_limits

import ambiguity_fit as af
from ambiguity_fit.sampling.progress import SPENT
from ambiguity_fit.tables.labels import natural_order

from .grid_model import direct_grid_model

GRID_NAMES = ["phi_mu", "phi_sigma", "phi", "belief_a", "belief_b", "noise"]
PEOPLE = ["aversion", "rho", "sensitivity"]
MAXMIN_NAMES = ["lapse", *(name + part for name in PEOPLE for part in ("", "_mu", "_sigma"))]
AS_OURS = {"tune": 500, "draws": 1000, "chains": 4, "target_accept": 0.9}
AS_PUBLISHED = {"tune": 2000, "draws": 2000, "chains": 3, "target_accept": 0.95}


@dataclass(frozen=True)
class Run:
    """`table` has the `mean`, `sd` and `mcse_mean` of each quantity that is compared."""

    seconds: float
    least_ess: float
    r_hat: float
    divergences: int
    table: pd.DataFrame | None = None
    gradients: int = 0

    @classmethod
    def of(
        cls, seconds: float, draws: Mapping[str, Any], divergences: int, gradients: int = 0
    ) -> "Run":
        trace = az.from_dict({"posterior": {name: np.asarray(own) for name, own in draws.items()}})
        table = az.summary(trace, round_to="none").reset_index(drop=True)
        ess, r_hat = table["ess_bulk"].min(), table["r_hat"].max()
        return cls(seconds, ess, r_hat, int(divergences), table, int(gradients))

    @property
    def speed(self) -> float:
        return self.least_ess / self.seconds


def ours(trials: af.Trials, model: str, names: list[str] | None, seed: int) -> Run:
    """A default fit, with any further runs that it takes. Without `names`, all that it reports."""
    before = SPENT["sampling"]
    fit = af.fit(trials, model, seed=seed, cores=1, quiet=True)
    seconds, checks = SPENT["sampling"] - before, fit.checks
    if names is None:
        ess, r_hat = checks.min_ess_bulk or 0.0, checks.max_r_hat or float("inf")
        return Run(seconds, ess, r_hat, checks.divergences)
    return Run.of(
        seconds, {name: fit.trace["posterior"][name] for name in names}, checks.divergences
    )


def grid(table: pd.DataFrame, by_mask: bool, seed: int) -> Run:
    return _by_nutpie(direct_grid_model(table, by_mask), GRID_NAMES, AS_PUBLISHED, seed)


def _columns(table: pd.DataFrame) -> dict[str, Any]:
    subjects = pd.Index(natural_order(table["subject"].unique()))
    return {
        "subject": subjects.get_indexer(table["subject"]),
        "midpoint": ((table["p_low"] + table["p_high"]) / 2).to_numpy(),
        "width": (table["p_high"] - table["p_low"]).to_numpy(),
        "prize": table["prize"].to_numpy(),
        "sure": table["ref_prize"].to_numpy(),
        "choice": table["choice"].to_numpy(dtype=int),
    }


def plain_pymc(table: pd.DataFrame, seed: int) -> Run:
    """The model of maxmin.stan, with one row for each trial."""
    data = _columns(table)
    who = data["subject"]
    with pm.Model() as model:

        def latent(name: str, centre: float) -> Any:
            mu, sigma = pm.Normal(f"{name}_mu", centre), pm.HalfNormal(f"{name}_sigma")
            return mu + sigma * pm.Normal(f"{name}_z", shape=int(who.max()) + 1)

        aversion = pm.Deterministic("aversion", pm.math.tanh(latent("aversion", 0)))
        rho = pm.Deterministic("rho", 3 * pm.math.sigmoid(latent("rho", -1)))
        beta = pm.Deterministic("sensitivity", 100 * pm.math.sigmoid(latent("sensitivity", -2)))
        lapse = pm.Deterministic("lapse", pm.math.sigmoid(pm.Normal("lapse_logit", -3.5)))
        u_prize, u_sure = data["prize"] ** rho[who], data["sure"] ** rho[who]
        lead = (data["midpoint"] - aversion[who] * data["width"] / 2) * u_prize - u_sure
        attentive = pm.math.sigmoid(beta[who] * lead / pm.math.maximum(u_prize, u_sure))
        pm.Bernoulli("choice", lapse / 2 + (1 - lapse) * attentive, observed=data["choice"])
    return _by_nutpie(model, MAXMIN_NAMES, AS_OURS, seed)


def _by_nutpie(model: pm.Model, names: list[str], settings: dict[str, Any], seed: int) -> Run:
    compiled = nutpie.compile_pymc_model(model, var_names=names)
    start = time.process_time()
    with threadpool_limits(1):
        trace = nutpie.sample(compiled, **settings, cores=1, seed=seed, progress_bar=False)
    seconds, kept = time.process_time() - start, trace["sample_stats"]
    gradients = kept["n_steps"].sum() + trace["warmup_sample_stats"]["n_steps"].sum()
    draws = {name: trace["posterior"][name] for name in names}
    return Run.of(seconds, draws, kept["diverging"].sum(), gradients)


def compile_stan(folder: Path) -> Path | None:
    """Return the compiled model, or None if CmdStan or cmdstanpy is not installed."""
    try:
        import cmdstanpy

        cmdstanpy.cmdstan_path()
    except (ImportError, ValueError):
        return None
    source = shutil.copy(Path(__file__).with_name("maxmin.stan"), folder)
    return Path(cmdstanpy.compile_stan_file(source))


def stan(program: Path, table: pd.DataFrame, seed: int) -> Run:
    import cmdstanpy

    data = _columns(table)
    data |= {"N": int(data["subject"].max() + 1), "T": len(table), "subject": data["subject"] + 1}
    start = children_seconds()
    fit = cmdstanpy.CmdStanModel(exe_file=os.fspath(program)).sample(
        data,
        chains=AS_OURS["chains"],
        parallel_chains=1,
        iter_warmup=AS_OURS["tune"],
        iter_sampling=AS_OURS["draws"],
        adapt_delta=AS_OURS["target_accept"],
        seed=seed,
        show_progress=False,
    )
    seconds = children_seconds() - start
    found = {
        name: own.reshape(fit.chains, -1, *own.shape[1:])
        for name, own in fit.stan_variables().items()
    }
    for part in ("mu", "sigma"):
        found |= {f"{name}_{part}": found[part][..., k] for k, name in enumerate(PEOPLE)}
    return Run.of(seconds, {name: found[name] for name in MAXMIN_NAMES}, fit.divergences.sum())


def children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
