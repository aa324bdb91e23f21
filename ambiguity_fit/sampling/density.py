"""The PyMC model that `fit` samples: the density of `to_pymc`, in coordinates that mix faster.

Every size and every prior's number is data, so that the replicates of a study share one graph.
"""

import math
from collections.abc import Mapping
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
    joint_normal,
    people_arrays,
    people_values,
    populations,
    variables,
)
from ambiguity_fit.model.terms.base import Variable
from ambiguity_fit.model.terms.correlation import Correlation
from ambiguity_fit.model.terms.groupings import Grouping
from ambiguity_fit.model.terms.links import parse_link, unbounding_link
from ambiguity_fit.model.terms.plain import Shared
from ambiguity_fit.model.terms.priors import CONSTANT, parse_prior
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.model.units import lay_units, unit_values
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors
from ambiguity_fit.sampling.centring import Deviations

# The names of people's sampled z, of the data that warm-up learns, and of what goes with z.
LOCAL = "people."  # before the name of each variable whose size grows with the study's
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
_USUAL_ERROR = 0.05  # the variance with which a person's answers measure a latent


class Density(NamedTuple):
    """A model whose free variables are vectors, and whose data are all pm.Data.

    Attributes:
        starts: For each free variable, in order, the middle and the half-width of the range in
            which chains begin, on its unconstrained scale. Those that are LOCAL come last,
            beginning with SCORES.
        kept: The variables that can be worked out from a point.
    """

    model: pm.Model
    starts: dict[str, Floats]
    kept: dict[str, Any]


def build_density(plan: Plan, observed: pd.DataFrame) -> Density:
    """Return a Plan's density. Its likelihood is a Potential over sufficient statistics."""
    likelihood, units = Likelihood(plan.agent, plan.constants), lay_units(plan, observed)
    # The Model's checks already keep every parameter in its domain.
    with pm.Model(check_bounds=False) as model:
        density = Density(model, {}, {})
        values, about = (
            add_variables(density, variables(plan)),
            as_data("about", people_arrays(plan)),
        )
        for term, grouping in plan.groupings:
            values |= _add_grouping(density, term, grouping, values)
        values |= people_values(plan, values, about, _add_latents(density, plan, values, about))
        density.kept.update({name: values[name] for name in plan.stored})
        params = unit_values(plan, values, as_data("at", units.arrays))
        for block in likelihood.blocks(units.trials, collapse=True):
            [data] = as_data("rows", {block.response: block.arrays}).values()
            pm.Potential(block.response, likelihood.total_graph(block.response, params, data))
    for name in sorted((k for k in density.starts if k.startswith(LOCAL)), key=SCORES.__ne__):
        density.starts[name] = density.starts.pop(name)
    return density


def add_local(density: Density, name: str, like: Any, size: int) -> Any:
    """Add a LOCAL variable with a flat prior, in the shape of an array of data of that size."""
    density.starts[name] = np.array([[0.0], [1.0]]) * np.ones(size)
    flat: Any = pm.Flat(name, shape=(like.size,))
    return flat.reshape(like.shape, ndim=like.ndim)


def _data(name: str, array: Any) -> Any:
    return pm.Data(name, plain_array(array))


def as_data(prefix: str, groups: Mapping[str, Arrays]) -> dict[str, Tensors]:
    return {
        group: {name: _data(f"{prefix}.{group}.{name}", array) for name, array in arrays.items()}
        for group, arrays in groups.items()
    }


def add_variables(density: Density, declared: dict[str, Variable]) -> dict[str, Any]:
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
                values[name] = link(values[name], as_data("link", {name: link.numbers()})[name])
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
        ends: Any = (np.min(end) for end in prior.scipy.support())
        link = parse_link(prior.link) if prior.link else unbounding_link(tuple(ends))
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


def _add_grouping(
    density: Density, term: Regression, grouping: Grouping, values: Tensors
) -> Tensors:
    """Return a grouping's shifts and the intercepts, and add their density. See docs/sampler.md."""
    name, key, column = grouping.effects, term.key("coefficients"), grouping.column
    members = np.bincount(np.array(column.by_subject, int), minlength=len(column.levels))
    members = _data(f"{name}.members", np.broadcast_to(members + 5 * column.within, grouping.shape))
    z = add_local(density, LOCAL + name, members, math.prod(grouping.shape))
    sigma = values[grouping.sigma]
    between = values[term.key("spreads")][0] ** 2 if term.personal and not column.within else 0.0
    known = members * sigma**2 / (between + _USUAL_ERROR)  # how well, against the population
    scales, of_mean = sigma / pt.sqrt(1 + known), pt.sqrt(1 + known.mean())
    shifts = scales * z
    mean = shifts.mean(axis=1, keepdims=True)
    shifts, mean = shifts + (of_mean - 1) * mean, of_mean * mean
    # The data cannot tell the shifts' mean from the intercept, so the sampler moves their sum.
    centre, scale = (_data(f"{name}.{k}", x) for k, x in zip("ms", term.prior(), strict=True))
    moved = values[key] - mean * _data(f"{name}.is_intercept", np.arange(len(term.prior()[0])) == 0)
    prior = (((values[key] - centre) ** 2 - (moved - centre) ** 2) / scale**2).sum() / 2
    log_jacobian = pt.log(scales / sigma / math.sqrt(2 * math.pi)).sum() + z.shape[0] * pt.log(
        of_mean
    )
    pm.Potential(f"{name}.logp", prior + log_jacobian - ((shifts / sigma) ** 2).sum() / 2)
    return {name: shifts, key: moved}


def _given_measures(density: Density, correlation: Correlation, joint: JointNormal) -> JointNormal:
    """Return the population of latents, given people's measures, and add the measures' density."""
    scores = correlation.scores
    lacking, measured = np.isnan(scores), _data("measures", np.nan_to_num(scores))
    if lacking.any():
        position = _data("measures.lacking", np.flatnonzero(lacking))
        guesses = add_local(density, f"{LOCAL}lacking", position, int(lacking.sum()))
        measured = measured.ravel()[position].inc(guesses).reshape(measured.shape, ndim=2)
    population, logp = joint.given(len(scores), measured)
    pm.Potential("measures.logp", logp)
    return population


def _add_latents(
    density: Density, plan: Plan, values: Tensors, about: Mapping[str, Tensors]
) -> Any:
    """Return everybody's latents from their SCORES, and add their density. See docs/sampler.md."""
    start = {name: variable.start for name, variable in variables(plan).items()}
    start |= {grouping.effects: np.zeros(grouping.shape) for _, grouping in plan.groupings}
    if not (at_start := populations(plan, start, people_arrays(plan))):
        return None
    sizes = {name: len(each.means) for name, each in at_start.items() if name in plan.estimates}
    identity = _data("people.identity", np.eye(sum(sizes.values()) + len(plan.measures)))
    population = joint_normal(plan, values, about, identity)
    if plan.correlation and plan.measures:
        population = _given_measures(density, plan.correlation, population)
    natural = _FIRST_PRECISION * np.concatenate([at_start[name].means for name in sizes])
    precision = _FIRST_PRECISION * np.eye(len(natural))[..., None] * np.ones(natural.shape[1])
    pseudo = list(map(_data, PSEUDO_LIKELIHOOD, (precision, natural)))
    z = add_local(density, SCORES, pseudo[1], natural.size)
    centres, prior = population.means, population.precision()

    # Along a ridge with indexed parameters, everybody's attitude slides by one amount on its
    # natural scale. So the sampler moves sinh(k x) / k, where k may be learnt to be its link's.
    rates = [parse_link(getattr(plan.estimates[k], "link", "x")).sinh_rate for k in sizes]
    if may_slide := plan.estimates_indexed and any(rates):
        _data(RATES, np.repeat(rates, list(sizes.values())))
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
    pm.Potential("people", log_jacobian + of_centring.sum() + population.logp(deviations))
    x = population.means + deviations
    density.kept.update(zip(LATENTS, (x, population.means, prior), strict=True))
    return x
