"""The variables of a trace, whether drawn from the posterior or the prior."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ambiguity_fit.agents.base import Arrays, Probe
from ambiguity_fit.model.hierarchy import belief_shapes
from ambiguity_fit.model.links import parse_link
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.probing import restate
from ambiguity_fit.model.truth import all_belief_forms

SAMPLE = ("chain", "draw")


def sampled_names(plan: Plan) -> list[str]:
    """Return the variables that the sampler must keep."""
    populations = [f"{name}_{part}" for name in plan.varying for part in ("mu", "sigma")]
    return [
        *plan.varying,
        *plan.shared,
        *plan.estimated_per_urn,
        *populations * plan.has_population,
    ]


def labelled_draws(plan: Plan, sampled: Arrays, probe: Probe | None = None) -> xr.Dataset:
    """Label draws of `sampled_names`, and add everything that follows from them."""
    values: dict[str, tuple[tuple[str, ...], np.ndarray]] = {}
    for name, population in plan.varying.items():
        values[name] = (*SAMPLE, "subject"), sampled[name]
        if plan.has_population:
            link = parse_link(population.link)
            mu, sigma = sampled[f"{name}_mu"], sampled[f"{name}_sigma"]
            spread = np.abs(link(mu + sigma) - link(mu - sigma)) / 2
            parts = {"group": link(mu), "sd": spread, "mu": mu, "sigma": sigma}
            values |= {f"{name}_{part}": (SAMPLE, draws) for part, draws in parts.items()}
    values |= {name: (SAMPLE, sampled[name]) for name in plan.shared}
    if plan.estimated_per_urn:
        forms = all_belief_forms(belief_shapes(plan, sampled))
        values |= {name: ((*SAMPLE, "urn"), draws) for name, draws in forms.items()}
    for suffix in ("", "_group"):
        if probe and (source := values.get(probe.parameter + suffix)):
            values[probe.name + suffix] = source[0], restate(plan, probe, source[1])
    return with_labels(plan, xr.Dataset(values))


def with_labels(plan: Plan, draws: xr.Dataset) -> xr.Dataset:
    """Give every dimension its coordinates."""
    labels = {"subject": plan.subjects, "urn": plan.urns}
    return draws.assign_coords(
        {
            dim: np.array(labels[str(dim)], dtype=object) if dim in labels else np.arange(size)
            for dim, size in draws.sizes.items()
        }
    )


def each_draw(plan: Plan, draws: xr.Dataset) -> Iterator[Arrays]:
    """Yield the estimated values of each draw, chain by chain, with beliefs as shapes."""
    names = [*plan.varying, *plan.shared, *["belief_a", "belief_b"] * bool(plan.estimated_per_urn)]
    arrays = {name: draws[name].to_numpy() for name in names}
    fixed_beliefs = {} if plan.estimated_per_urn else belief_shapes(plan, {})
    for index in np.ndindex(draws.sizes["chain"], draws.sizes["draw"]):
        yield {name: array[index] for name, array in arrays.items()} | fixed_beliefs
