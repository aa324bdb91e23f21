"""An ordinary PyMC model, from the same terms and the same `predict` that `fit` samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import logodds
from pytensor.raise_op import Assert

from ambiguity_fit.arguments import DEFAULT_AGENT
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.declarations import response_under
from ambiguity_fit.model.likelihood import Block, Likelihood, plain_array
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.planning import planned
from ambiguity_fit.model.population import people_arrays, people_values, populations, variables
from ambiguity_fit.model.spec import Model, ModelLike
from ambiguity_fit.model.terms.base import Normals, Variable
from ambiguity_fit.model.terms.correlation import CORRELATION
from ambiguity_fit.model.terms.groupings import Grouping
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.priors import CONSTANT
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.model.units import lay_units, unit_values
from ambiguity_fit.numerics.arrays import Arrays, Tensors
from ambiguity_fit.numerics.kernel_op import allow_compiling
from ambiguity_fit.responses.choice import Choice
from ambiguity_fit.tasks.reading import as_trials
from ambiguity_fit.tasks.trials import Trials


def to_pymc(
    trials: Trials | pd.DataFrame | PathLike,
    model: ModelLike = DEFAULT_AGENT,
    *,
    formula: str | Sequence[str] = (),
    correlate: str | Sequence[str] = (),
    centred: bool = False,
) -> pm.Model:
    """Return the model that `fit` would sample, as a PyMC model that you can add to.

    Its variables have the names of a fit's trace. Each kind of answer is one observed variable,
    whose dimension holds the positions of its rows in the trial table.

    Args:
        trials, model, formula, correlate: As for `fit`.
        centred: Sample people's latents themselves, and not their standard scores. That mixes
            better where each person's answers determine their parameters well.
    """
    model = Model.load(model).with_formula(formula, correlate)
    plan, observed = planned(model, as_trials(trials, model.implementation.task))
    allow_compiling()
    likelihood, units = Likelihood(plan.agent, plan.constants), lay_units(plan, observed)
    with pm.Model(coords={"subject": plan.subjects}) as built:
        values = {name: _variable(name, variable) for name, variable in variables(plan).items()}
        arrays = {name: _constants(data) for name, data in people_arrays(plan).items()}
        values |= {each.effects: _shifts(each, values) for _, each in plan.groupings}
        latents = _all_latents(plan, values, arrays, centred)
        values |= _named(plan, people_values(plan, values, arrays, latents))
        arrays = {name: _constants(data) for name, data in units.arrays.items()}
        params = unit_values(plan, values, arrays)
        for block in likelihood.blocks(units.trials):
            _observe(likelihood, block, params, observed["answer"].iloc[block.trials])
    return built


def _constants(arrays: Arrays) -> Tensors:
    return {name: pt.constant(plain_array(array)) for name, array in arrays.items()}


def _variable(name: str, variable: Variable) -> Any:
    prior, dims = variable.prior, tuple(variable.dims)
    pm.modelcontext(None).add_coords(dict(variable.dims))
    if prior.family == CONSTANT:
        return pm.Deterministic(name, pt.constant(variable.start), dims=dims)
    # PyMC gives LogitNormal no transform, and a sampler would run into its bounds.
    given = {"default_transform": logodds} if prior.family == "LogitNormal" else {}
    above = f"{name}_above_floor" if prior.floor else name
    value = getattr(pm, prior.family)(above, **prior.arguments, **given, dims=dims)
    return pm.Deterministic(name, prior.floor + value, dims=dims) if prior.floor else value


def _shifts(grouping: Grouping, values: Tensors) -> Any:
    pm.modelcontext(None).add_coords(grouping.dims)
    scores = pm.Normal(f"{grouping.effects}_score", dims=tuple(grouping.dims))
    return pm.Deterministic(
        grouping.effects, values[grouping.sigma] * scores, dims=tuple(grouping.dims)
    )


def _all_latents(plan: Plan, values: Tensors, arrays: dict[str, Tensors], centred: bool) -> Any:
    """Return everybody's latents, by row and person, or None if there are none."""
    normals = populations(plan, values, arrays)
    if not plan.correlation:
        by_term = [_latents(plan, name, each, centred) for name, each in normals.items()]
        return pt.concatenate(by_term) if by_term else None
    means, sigmas = map(pt.concatenate, zip(*normals.values(), strict=True))
    root = sigmas[:, None] * plan.correlation.root(values, arrays[CORRELATION])
    # Each measure in turn, given those before it, moves the means of all that come after.
    for row, (name, measure) in enumerate(plan.measures.items()):
        scores = np.array(measure.scores, float)
        seen, lacking = np.flatnonzero(~np.isnan(scores)), np.flatnonzero(np.isnan(scores))
        pm.Normal(name, means[row, seen], root[row, row], observed=scores[seen])
        value = pt.as_tensor(np.nan_to_num(scores))
        if len(lacking):
            guess = pm.Normal(
                f"{name}_lacking", means[row, lacking], root[row, row], shape=len(lacking)
            )
            value = value[lacking].set(guess)
        means = means + root[:, row, None] * (value - means[row]) / root[row, row]
    count, dims = len(plan.measures), ("subject", "correlation_row")
    means, root = means[count:], root[count:, count:]
    pm.modelcontext(None).add_coord(dims[1], range(plan.correlation.size - count))
    if centred:
        return pm.MvNormal("correlation_latent", means.T, chol=root, dims=dims).T
    return means + root @ pm.Normal("correlation_score", dims=dims).T


def _latents(plan: Plan, name: str, population: Normals, centred: bool) -> Any:
    term, (means, sigmas) = plan.estimates[name], population
    dims: tuple[str, ...] = ("subject",)
    if isinstance(term, Regression):
        dims = (term.key("latent_row"), *dims)
        pm.modelcontext(None).add_coord(dims[0], range(term.n_latents))
        sigmas = sigmas[:, None]
    else:
        means, sigmas = means[0], sigmas[0]
    if centred:
        return pt.atleast_2d(pm.Normal(term.key("latent"), means, sigmas, dims=dims))
    return pt.atleast_2d(means + sigmas * pm.Normal(term.key("score"), dims=dims))


def _named(plan: Plan, people: dict[str, Any]) -> dict[str, Any]:
    """Add each variable that has a value for each person to the model."""
    named = {k: pm.Deterministic(k, x, dims="subject") for k, x in people.items() if x.ndim == 1}
    for name, term in plan.having(Regression).items():
        key, width = term.key("people"), sum(crossing.width for crossing in term.crossings)
        pm.modelcontext(None).add_coord(term.key("column"), range(width))
        named[key] = pm.Deterministic(key, people[key], dims=term.people_dims)
        if not term.parameter.index:
            pm.Deterministic(name, parse_link(term.link)(named[key][0, 0]), dims="subject")
    return named


def _observe(likelihood: Likelihood, block: Block, params: Tensors, answers: pd.Series) -> None:
    name, constants, data = block.response, likelihood.constants, _constants(block.arrays)
    response, given = response_under(name, constants), answers.to_numpy()
    pm.modelcontext(None).add_coord(dim := f"{name}_trial", answers.index)
    prediction = pt.specify_shape(likelihood.prediction_graph(name, params, data), given.shape)
    if isinstance(response, Choice):
        one, zero = (
            response.logp(
                prediction, params, {**data, "answer_side": pt.as_tensor(side)}, constants
            )
            for side in (1.0, -1.0)
        )
        pm.Bernoulli(name, logit_p=one - zero, observed=given.astype(int), dims=dim)
        return
    names = [parameter.name for parameter in response.parameters]

    def logp(value: Any, prediction: Any, *by_trial: Any) -> Any:
        rows = {**data, "unit": pt.arange(len(given))}
        scored = response.logp(prediction, dict(zip(names, by_trial, strict=True)), rows, constants)
        # An answer's cell was worked out beforehand, from its step or its list.
        same = Assert("To score other answers, call to_pymc on them.")
        return same(pt.specify_shape(scored, given.shape), pt.eq(value, given).all())

    def random(*arguments: np.ndarray, rng: np.random.Generator, size: Any) -> np.ndarray:
        by_trial = dict(zip(names, arguments[1:], strict=True))
        return response.draw(arguments[0], by_trial, block.scales(), constants, rng)

    by_trial = (params[name][data["unit"]] for name in names)
    pm.CustomDist(name, prediction, *by_trial, logp=logp, random=random, observed=given, dims=dim)
