"""The PyMC model that `fit` samples: the density of `to_pymc`, in coordinates that mix faster.

Every size and every prior's number is data, so that the replicates of a study share one graph.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import log_exp_m1

from ambiguity_fit.model.declarations import response_under
from ambiguity_fit.model.likelihood import Likelihood, plain_array
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import (
    JointNormal,
    people_arrays,
    people_values,
    populations,
    variables,
)
from ambiguity_fit.model.terms.base import Normals, Variable
from ambiguity_fit.model.terms.links import parse_link, unbounding_link
from ambiguity_fit.model.terms.plain import Shared
from ambiguity_fit.model.terms.priors import CONSTANT, parse_prior
from ambiguity_fit.model.units import lay_units, unit_values
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors
from ambiguity_fit.sampling.centring import Deviations

# The names of people's sampled z, of the data that warm-up learns, and of what goes with z.
SCORES = "people.scores"
PSEUDO_LIKELIHOOD = ("people.precision", "people.natural")
STRAIGHTENING, RATES = "people.straightening", "people.rates"
NOISE_RATIO, USUAL_NOISE = "people.noise_ratio", "people.usual_noise"
LATENTS = ("people.latents", "people.means", "people.prior_precision")
LEARNT = (*PSEUDO_LIKELIHOOD, STRAIGHTENING, USUAL_NOISE)

UNSTRAIGHTENED = 1e-6
_FIRST_PRECISION = 10.0  # between centred and non-centred, until warm-up has learnt better
_FIRST_NOISE = 0.1
_BENDS_AT = 0.1


class Density(NamedTuple):
    """A model whose free variables are vectors, and whose data are all pm.Data.

    Attributes:
        starts: For each free variable, in order, the middle and the half-width of the range in
            which chains begin, on its unconstrained scale. SCORES come last.
        kept: The variables that can be worked out from a point.
    """

    model: pm.Model
    starts: dict[str, Floats]
    kept: dict[str, Any]


def build_density(plan: Plan, observed: pd.DataFrame) -> Density:
    """Return a Plan's density. Its likelihood is a Potential over sufficient statistics."""
    likelihood, units = Likelihood(plan.agent, plan.constants), lay_units(plan, observed)
    declared, about_people = variables(plan), people_arrays(plan)
    at_start = populations(
        plan, {k: variable.start for k, variable in declared.items()}, about_people
    )
    # The Model's checks already keep every parameter in its domain.
    with pm.Model(check_bounds=False) as model:
        density = Density(model, {}, {})
        values = _add_variables(density, declared)
        latents_of = partial(_add_latents, density, plan, at_start, values)
        values |= people_values(plan, values, _as_data("about", about_people), latents_of)
        density.kept.update({name: values[name] for name in plan.stored})
        params = unit_values(plan, values, _as_data("at", units.arrays))
        for block in likelihood.blocks(units.trials, collapse=True):
            [data] = _as_data("rows", {block.response: block.arrays}).values()
            pm.Potential(block.response, likelihood.total_graph(block.response, params, data))
    return density


def _data(name: str, array: Any) -> Any:
    return pm.Data(name, plain_array(array))


def _as_data(prefix: str, groups: Mapping[str, Arrays]) -> dict[str, Tensors]:
    return {
        group: {name: _data(f"{prefix}.{group}.{name}", array) for name, array in arrays.items()}
        for group, arrays in groups.items()
    }


def _add_variables(density: Density, declared: dict[str, Variable]) -> dict[str, Any]:
    """Add one vector for each family of priors, and return each variable's part of it."""
    families: dict[str, dict[str, Variable]] = {}
    for name, variable in sorted(declared.items(), key=lambda item: len(item[1].shape)):
        family = "Normal" if variable.prior.link else variable.prior.family
        families.setdefault(family, {})[name] = variable
    values = {}
    for family, members in families.items():
        vector, position = _add_family(density, family, list(members.values())), 0
        for name, variable in members.items():
            index = position + np.arange(variable.start.size).reshape(variable.shape)
            # Single values come first, so their positions do not depend on any size.
            values[name] = vector[_data(f"index.{name}", index) if index.ndim else position]
            if variable.prior.link:
                link = parse_link(variable.prior.link)
                values[name] = link(values[name], _as_data("link", {name: link.numbers()})[name])
            position += index.size
    if not density.starts:  # the sampler's coordinates need one that everybody shares
        _add_family(density, "Normal", [Variable(parse_prior("Normal(0, 1)"))])
    return values


def _add_family(density: Density, family: str, members: list[Variable]) -> Any:
    def joined(arrays: Any) -> Floats:
        pairs = zip(arrays, members, strict=True)
        return np.concatenate([np.broadcast_to(x, member.shape).ravel() for x, member in pairs])

    def start(member: Variable) -> Floats:
        prior = member.prior
        link = parse_link(prior.link) if prior.link else unbounding_link(prior.scipy.support())
        return link.inverse(member.start)

    arguments = {
        name: joined(member.prior.arguments[name] for member in members)
        for name in members[0].prior.arguments
    }
    data = {name: _data(f"{family}.{name}", array) for name, array in arguments.items()}
    if family == CONSTANT:
        return data["value"]
    if family == "HalfNormal":
        # On a log scale, a small spread has a wall above it, at which chains diverge. So only the
        # lowest tenth of the prior's scale is stretched out.
        tenths = joined(member.start for member in members) / (_BENDS_AT * arguments["sigma"])
        density.starts[family] = np.stack([np.log(np.expm1(tenths)), tenths / 2])
        scale = pt.ones_like(data["sigma"]) / _BENDS_AT
        return (
            pm.HalfNormal(family, scale, default_transform=log_exp_m1) * _BENDS_AT * data["sigma"]
        )
    middle = joined(map(start, members))
    reach = np.minimum(arguments["sigma"], 1) if family == "Normal" else np.ones_like(middle)
    density.starts[family] = np.stack([middle, reach])
    return getattr(pm, family)(family, **data)


def _add_latents(
    density: Density,
    plan: Plan,
    at_start: dict[str, Normals],
    values: Tensors,
    by_parameter: dict[str, Normals],
) -> dict[str, Any]:
    """Return everybody's latents from their SCORES, and add their density. See docs/sampler.md."""
    if not by_parameter:
        return {}
    population, sizes = (
        JointNormal.of(by_parameter),
        [len(each.means) for each in at_start.values()],
    )
    natural = _FIRST_PRECISION * np.concatenate([each.means for each in at_start.values()])
    identity = np.eye(len(natural))
    precision = _FIRST_PRECISION * identity[..., None] * np.ones(natural.shape[1])
    pseudo = list(map(_data, PSEUDO_LIKELIHOOD, (precision, natural)))
    density.starts[SCORES] = np.array([[0.0], [1.0]]) * np.ones(natural.size)
    z: Any = pm.Flat(SCORES, shape=(pseudo[1].size,))
    z = z.reshape(pseudo[1].shape, ndim=2)
    centres, prior = population.means, population.precision(_data("people.identity", identity))

    # Along a ridge with per-urn parameters, everybody's attitude slides by one amount on its
    # natural scale. So the sampler moves sinh(k x) / k, where k may be learnt to be its link's.
    rates = [parse_link(getattr(plan.estimates[k], "link", "x")).sinh_rate for k in by_parameter]
    if may_slide := plan.estimates_urns and any(rates):
        _data(RATES, np.repeat(rates, sizes))
        k = _data(STRAIGHTENING, np.full(natural.shape, UNSTRAIGHTENED))
        centres = pt.sinh(k * centres) / k

    # Each person's posterior widens with a noise that everybody shares. So the pseudo-likelihood's
    # precision falls with its square, which removes that funnel.
    scales = (response_under(name, plan.options).scale for name in plan.responses)
    log_jacobian: Any = 0.0
    if noise := next((name for name in scales if name in plan.having(Shared)), None):
        ratio = density.kept[NOISE_RATIO] = values[noise] / _data(USUAL_NOISE, _FIRST_NOISE)
        prior_now, z, log_jacobian = prior * ratio**2, z * ratio, pseudo[1].size * pt.log(ratio)
    deviations, of_centring, *_ = Deviations()(centres, prior_now if noise else prior, z, *pseudo)
    if may_slide:
        straight = k * (centres + deviations)
        deviations = pt.arcsinh(straight) / k - population.means
        log_jacobian -= pt.log1p(straight**2).sum() / 2
    pm.Potential("people", log_jacobian + of_centring[0] + population.logp(deviations))
    x = population.means + deviations
    density.kept.update(zip(LATENTS, (x, population.means, prior), strict=True))
    latents, first = {}, 0
    for name, each in by_parameter.items():
        last = first + (each.means.type.shape[0] or each.means.shape[0])
        latents[name], first = x[first:last], last
    return latents
