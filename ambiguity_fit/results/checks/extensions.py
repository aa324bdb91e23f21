"""Whether an option that the Model leaves out would help. No model is fitted again.

Such an option gives each person one more parameter. For a grid of its values, a person's Bayes
factor is the posterior mean of the ratio of their likelihoods with and without it. The gain is the
sum of the log Bayes factors, under the spread of people over the grid that makes it greatest. The
other parameters cannot adapt as they would in a fit, so the true gain is larger.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from ambiguity_fit.declarations import Constants, Parameter, Population
from ambiguity_fit.errors import InputError
from ambiguity_fit.model.by_person import ByPerson
from ambiguity_fit.model.declarations import (
    bears_on,
    declared_options,
    declared_parameters,
    with_defaults,
)
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.priors import parse_prior
from ambiguity_fit.numerics.arrays import Floats

SURE_GAIN = 8.0  # with no such parameter, a Bayes factor reaches e^8 in under 1 study in 1,000
LARGE_GAIN = 0.01  # for each answer that the parameter bears on
_MOST_PEOPLE, _THIN = 100, 2
_GRID = np.outer([-1, 1], [0.06, 0.15, 0.4, 1, 2.5]).ravel()  # on the latent scale


class Extension(NamedTuple):
    """An option's setting, all the options with it, and the parameter that it gives each person."""

    option: str
    value: bool | str
    options: Constants
    parameter: Parameter


class Gain(NamedTuple):
    """How much an Extension adds to the log evidence, in all and for each answer."""

    extension: Extension
    total: float
    by_answer: float


def gains(evaluator: Evaluator, observed: pd.DataFrame) -> list[Gain]:
    """Return each option whose gain is sure, the greatest first."""
    everybody = np.array(evaluator.plan.subjects, object)
    some = np.unique(np.linspace(0, len(everybody) - 1, _MOST_PEOPLE).astype(int))
    trials = observed[observed["subject"].isin(everybody[some])]
    ratios: dict[str, Floats] = {}
    found: dict[str, tuple[Extension, int]] = {}
    for part, is_theirs in evaluator.parts:
        if not (possible := list(extensions(part.plan, observed))):
            continue
        # An option may change more than it adds, so no value of its grid can stand for the fit.
        fitted = _by_person(part, trials, part.plan.constants, [{}])
        for extension in possible:
            name = extension.parameter.name
            with suppress(InputError):  # an agent of the user's may lack what the option needs
                own = _over_grid(part, trials, extension) - fitted
                own = np.nan_to_num(own, nan=-1e6).clip(-1e6)[..., some] * is_theirs[::_THIN, some]
                ratios[name] = ratios.get(name, 0) + own
                found[name] = extension, int(bears_on(part.plan.agent, name, trials).sum())
    by_option: dict[tuple[str, bool | str], Gain] = {}
    for name, (extension, answers) in found.items():
        total = _gain(logsumexp(ratios[name], axis=1) - np.log(ratios[name].shape[1]))
        if total > SURE_GAIN:
            key = extension.option, extension.value
            total += by_option[key].total if key in by_option else 0
            by_option[key] = Gain(extension, total, total / answers)
    return sorted(by_option.values(), key=lambda gain: -gain.total)


def extensions(plan: Plan, stimuli: pd.DataFrame) -> Iterator[Extension]:
    """Yield each setting that adds a personal parameter, and takes none away."""
    agent, known = plan.agent, declared_parameters(plan.agent, plan.responses, plan.options)
    personal = {k for k, p in known.items() if k in plan.terms and isinstance(p.prior, Population)}
    for name, option in declared_options(agent, plan.responses).items():
        for value in option.choices or ([True] if option.default is False else []):
            options = with_defaults(agent, {**plan.options, name: value})
            possible = declared_parameters(agent, plan.responses, options)
            added = [
                parameter
                for k, parameter in possible.items()
                if isinstance(parameter.prior, Population)
                and k not in personal
                and (parameter.optional, parameter)
                != (k in known and known[k].optional, known.get(k))
                and parameter.refines not in plan.fixed
                and agent.bears_on(k, stimuli).any()
            ]
            if added and possible.keys() >= known.keys() & plan.terms.keys():
                try:
                    options |= agent.settle(options, stimuli)
                except InputError:  # these trials rule the option out
                    continue
                decisions = agent.decide_under(options, stimuli)
                left_out = {k for each in decisions if not each.estimated for k in each.values}
                for parameter in (each for each in added if each.name not in left_out):
                    personal.add(parameter.name)  # so that it is tried once
                    yield Extension(name, value, options, parameter)


def _over_grid(evaluator: Evaluator, trials: pd.DataFrame, extension: Extension) -> Floats:
    """Return the log-likelihood under an Extension, by value of the grid, draw and subject."""
    plan, name, prior = evaluator.plan, extension.parameter.name, extension.parameter.prior
    assert isinstance(prior, Population)
    values = parse_link(prior.link)(parse_prior(prior.mu).median() + _GRID)
    constants = {k: x for k, x in {**plan.constants, **extension.options}.items() if k != name}
    return _by_person(evaluator, trials, constants, [{name: value} for value in values])


def _by_person(
    evaluator: Evaluator,
    trials: pd.DataFrame,
    constants: Constants,
    changes: list[dict[str, float]],
) -> Floats:
    """Return the log-likelihood by change to the parameters, draw and subject."""
    plan = evaluator.plan
    each = ByPerson(plan, trials, constants=constants)
    with np.errstate(over="ignore"):
        params = each.params({k: x[::_THIN] for k, x in evaluator.draws.items()})
    ones = np.ones((len(range(0, evaluator.size, _THIN)), len(each.units.subject)))
    found = [each.log_likelihood(params | {k: x * ones for k, x in own.items()}) for own in changes]
    return np.pad(found, [(0, 0), (0, 0), (0, len(plan.subjects) - found[0].shape[1])])


def _gain(log_factors: Floats) -> float:
    """Return the gain, from log Bayes factors by value and person."""
    log_factors = np.vstack([log_factors, np.zeros(log_factors.shape[1])])
    log_shares = np.zeros((len(log_factors), 1))
    for _ in range(100):  # EM
        shares = softmax(log_factors + log_shares, axis=0).mean(axis=1, keepdims=True)
        log_shares = np.log(shares + 1e-300)
    by_person = np.sort(logsumexp(log_factors + log_shares, axis=0))
    # The person who gains most is left out, so that one odd person does not condemn the model.
    return float(by_person[: max(len(by_person) - 1, 1)].sum())
