"""Tables of estimates, each with whether the data determine it."""

from dataclasses import dataclass, replace

import arviz_stats.base
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ambiguity_fit.agents.base import Probe
from ambiguity_fit.agents.believer import BELIEF_MOMENTS, BELIEF_SHAPES
from ambiguity_fit.fitting.draws import SAMPLE, labelled_draws
from ambiguity_fit.model.hierarchy import draw_priors, lone_prior
from ambiguity_fit.model.links import parse_link, unbounding_link
from ambiguity_fit.model.plan import Plan

type Floats = NDArray[np.float64]
type Key = tuple[str, str]  # parameter and level

# Contraction is 1 - posterior variance / prior variance, on the latent scale.
UNDETERMINED_BELOW = 0.3
WEAK_BELOW = 0.7
RIDGE_CORRELATION = 0.7

ESTIMATE = ["median", "mean", "sd", "lower", "upper"]
GROUP_COLUMNS = ["parameter", "level", *ESTIMATE, "ess_bulk", "r_hat", "determined", "contraction"]
SUBJECT_COLUMNS = [
    *("subject", "parameter", "level", *ESTIMATE),
    *("determined", "contraction", "ess_bulk", "r_hat"),
]

_PRIOR_DRAWS = 20_000


@dataclass(frozen=True)
class Summaries:
    """Both tables, and for each parameter on a ridge its correlation with each partner."""

    group: pd.DataFrame
    subjects: pd.DataFrame
    ridges: dict[str, dict[Key, float]]


def summarise(plan: Plan, posterior: xr.Dataset, probe: Probe | None) -> Summaries:
    """Summarise a posterior made by `labelled_draws`."""
    few = replace(plan, subjects=plan.subjects[:2])  # the group's prior is the same for any number
    prior = labelled_draws(few, draw_priors(few, (1, _PRIOR_DRAWS), np.random.default_rng(0)))
    variances = {key: latent.var() for key, (_, latent) in _group_draws(few, prior).items()}
    free = {k: draws for k, draws in _group_draws(plan, posterior).items() if variances[k] > 1e-20}
    contraction = {key: 1 - latent.var() / variances[key] for key, (_, latent) in free.items()}
    latents = {key: latent for key, (_, latent) in free.items() if key[0] not in BELIEF_SHAPES}
    if not plan.has_population:
        latents |= {(name, ""): _latents(plan, posterior, name) for name in plan.varying}
    ridges = _find_ridges(latents)

    on_ridge = {(name, "") for name in ridges} | {key for own in ridges.values() for key in own}
    on_ridge |= {
        (shape, urn) for name, urn in on_ridge if name in BELIEF_MOMENTS for shape in BELIEF_SHAPES
    }
    rows = []
    for key, (draws, _) in free.items():
        determined = contraction[key] >= UNDETERMINED_BELOW and key not in on_ridge
        verdict = {"level": key[1], "determined": determined, "contraction": contraction[key]}
        rows.append(_described(draws[..., None]).assign(parameter=key[0], **verdict))
        if probe and key[0] == probe.parameter:
            restated = posterior[probe.name + "_group" * (key[0] in plan.varying)].to_numpy()
            rows.append(_described(restated[..., None]).assign(parameter=probe.name, **verdict))
    subjects = _subject_table(plan, posterior, probe, set() if plan.has_population else set(ridges))
    return Summaries(_stacked(rows, GROUP_COLUMNS), subjects, ridges)


def estimates(draws: Floats) -> pd.DataFrame:
    """Summarise draws of shape (sample, quantity), with equal-tailed 95% intervals."""
    lower, median, upper = np.quantile(draws, [0.025, 0.5, 0.975], axis=0)
    columns = [median, draws.mean(axis=0), draws.std(axis=0, ddof=1), lower, upper]
    return pd.DataFrame(dict(zip(ESTIMATE, columns, strict=True)))


def _described(draws: Floats) -> pd.DataFrame:
    """Summarise and diagnose draws of shape (chain, draw, quantity)."""
    diagnose = arviz_stats.base.array_stats
    with np.errstate(invalid="ignore", divide="ignore"):  # a chain that never moved gives NaN
        return estimates(draws.reshape(-1, draws.shape[-1])).assign(
            ess_bulk=diagnose.ess(draws, chain_axis=0, draw_axis=1, method="bulk"),
            r_hat=diagnose.rhat(draws, chain_axis=0, draw_axis=1),
        )


def _group_draws(plan: Plan, draws: xr.Dataset) -> dict[Key, tuple[Floats, Floats]]:
    """Return each group-level quantity on its natural and its latent scale."""
    found = {}
    for name, parameter in plan.parameters.items():
        unbound = unbounding_link(parameter.domain).inverse
        if name in plan.varying and plan.has_population:
            found[name, ""] = draws[f"{name}_group"].to_numpy(), draws[f"{name}_mu"].to_numpy()
            found[f"{name}_sd", ""] = (
                draws[f"{name}_sd"].to_numpy(),
                draws[f"{name}_sigma"].to_numpy(),
            )
        elif name in plan.shared:
            found[name, ""] = draws[name].to_numpy(), unbound(draws[name].to_numpy())
        elif parameter.per_urn and name in draws:
            by_urn = draws[name].transpose("urn", *SAMPLE).to_numpy()
            found |= {
                (name, u): (own, unbound(own)) for u, own in zip(plan.urns, by_urn, strict=True)
            }
    return found


def _find_ridges(latents: dict[Key, Floats]) -> dict[str, dict[Key, float]]:
    """Find parameters that trade off with others. Beliefs are only ever the partner."""
    keys = list(latents)
    if len(keys) < 2:
        return {}
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.corrcoef([latents[key].ravel() for key in keys])
    ridges = {}
    for key, row in zip(keys, correlations, strict=True):
        partners = {
            other: float(r)
            for other, r in zip(keys, row, strict=True)
            if other != key and abs(r) > RIDGE_CORRELATION
        }
        if partners and key[0] not in BELIEF_MOMENTS:
            ridges[key[0]] = partners
    return ridges


def _subject_table(
    plan: Plan, posterior: xr.Dataset, probe: Probe | None, on_ridge: set[str]
) -> pd.DataFrame:
    rows = []
    for name, population in plan.varying.items():
        if plan.has_population:
            prior_variance = float((posterior[f"{name}_sigma"] ** 2).mean())
        else:
            prior_variance = lone_prior(population)[1] ** 2
        contraction = 1 - _latents(plan, posterior, name).var(axis=(0, 1)) / prior_variance
        for shown in [name, *([probe.name] if probe and probe.parameter == name else [])]:
            rows.append(
                _described(posterior[shown].to_numpy()).assign(
                    subject=plan.subjects,
                    parameter=shown,
                    level="",
                    determined=(contraction >= UNDETERMINED_BELOW) & (name not in on_ridge),
                    contraction=contraction,
                )
            )
    by_subject = [row.assign(order=row.index) for row in rows]
    table = _stacked(by_subject, [*SUBJECT_COLUMNS, "order"]).sort_values("order", kind="stable")
    return table.drop(columns="order").reset_index(drop=True)


def _latents(plan: Plan, posterior: xr.Dataset, name: str) -> Floats:
    return parse_link(plan.varying[name].link).inverse(posterior[name].to_numpy())


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame(columns=columns).astype({"determined": bool})
    return pd.concat(tables, ignore_index=True)[columns]
