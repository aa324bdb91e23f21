"""The density of a mixture of Models, with each person's type summed out.

Everybody has latents under every type. Those of the types that are not theirs follow a pseudo-prior
(Carlin and Chib, 1995), which is the standard Normal of their scores. Any pseudo-likelihood gives
the right posterior, and a good one lets people change type freely. docs/sampler.md has more.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import joint_normal, people_arrays, people_values, variables
from ambiguity_fit.model.terms.base import Variable
from ambiguity_fit.model.terms.priors import Prior
from ambiguity_fit.model.units import lay_units, unit_values
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors
from ambiguity_fit.sampling.centring import Deviations, PseudoLikelihood
from ambiguity_fit.sampling.density import LOCAL, Density, add_local, add_variables, as_data

SHARES, MEMBERSHIP = "shares", "membership"
_STICKS = "sticks"  # each type's share of the people that the types before it leave


@dataclass(frozen=True)
class Mixture:
    """A Plan for each type, all of the same people, with the trials as each one sees them."""

    plans: Sequence[Plan]
    observed: Sequence[pd.DataFrame]
    separate: Sequence[str] = ()

    @cached_property
    def keys(self) -> list[dict[str, str]]:
        """For each type, the mixture's name for each of its stored variables.

        A parameter that two Models treat alike has one population, unless it is an attitude or is
        `separate`. Otherwise types would be made of people who differ in noise or in risk aversion,
        whatever the Models say about ambiguity.
        """
        attitudes = {plan.agent.attitude.name for plan in self.plans if plan.agent.attitude}
        keys = []
        for k, plan in enumerate(self.plans):
            first = {
                variable: [other.estimates.get(name) for other in self.plans].index(term)
                for name, term in plan.estimates.items()
                if {*attitudes, *self.separate}.isdisjoint([name, plan.topic(name)])
                for variable in term.variables()
            }
            keys.append({name: f"{first.get(name, k)}.{name}" for name in plan.stored})
        return keys

    @property
    def common(self) -> list[str]:
        """The parameters whose population some types have in common."""
        borrowed = (
            plan.topic(name)
            for k, plan in enumerate(self.plans)
            for name, term in plan.estimates.items()
            if not all(self.keys[k][each].startswith(f"{k}.") for each in term.variables())
        )
        return list(dict.fromkeys(borrowed))

    @property
    def stored(self) -> list[str]:
        return [SHARES, MEMBERSHIP, *dict.fromkeys(k for keys in self.keys for k in keys.values())]

    def of_type(self, k: int, sampled: Arrays) -> Arrays:
        """Return one type's draws, under the names that its Plan has for them."""
        return {name: sampled[key] for name, key in self.keys[k].items()}

    def density(
        self,
        pseudo: Sequence[PseudoLikelihood],
        shares: Floats,
        starts: Sequence[Mapping[str, Any]],
    ) -> Density:
        """Return the density, whose chains begin near these shares and each type's `starts`."""
        left, declared = shares[::-1].cumsum()[::-1], {}
        for k in np.argsort(shares):  # what types have in common begins at the largest one's value
            for name, variable in variables(self.plans[k]).items():
                declared[self.keys[k][name]] = replace(variable, preferred_start=starts[k][name])
        declared = dict(sorted(declared.items()))
        later = np.arange(len(shares) - 1, 0, -1.0)  # these make the shares' prior flat
        sticks = Prior("Beta", {"alpha": np.ones(len(later)), "beta": later})
        declared[_STICKS] = Variable(sticks, {"type": list(map(str, later))}, (shares / left)[:-1])
        with pm.Model(check_bounds=False) as model:
            density = Density(model, {}, {})
            values, rest, weights = add_variables(density, declared), pt.as_tensor(1.0), []
            for k in range(len(later)):
                weights.append(rest * values[_STICKS][k])
                rest = rest * (1 - values[_STICKS][k])
            density.kept[SHARES] = pt.stack([*weights, rest])
            evidence = [self._add_type(density, k, values, each) for k, each in enumerate(pseudo)]
            joint = pt.stack(evidence) + pt.log(density.kept[SHARES])[:, None]
            top = disconnected_grad(joint.max(axis=0))
            relative = pt.exp(joint - top)
            density.kept[MEMBERSHIP] = relative / relative.sum(axis=0)
            pm.Potential("mixture", (top + pt.log(relative.sum(axis=0))).sum())
        return density

    def _add_type(self, density: Density, k: int, shared: Tensors, pseudo: PseudoLikelihood) -> Any:
        """Add a type's scores. Return each person's log density under it, over the pseudo-prior."""
        plan, size = self.plans[k], len(pseudo.natural)
        likelihood, units = (
            Likelihood(plan.agent, plan.constants),
            lay_units(plan, self.observed[k]),
        )
        values = {name: shared[self.keys[k][name]] for name in variables(plan)}
        about, latents, logp = as_data(f"{k}.about", people_arrays(plan)), None, 0.0
        if size:
            [data] = as_data(
                str(k), {"pseudo": pseudo._asdict() | {"identity": np.eye(size)}}
            ).values()
            population = joint_normal(plan, values, about, data["identity"])
            z = add_local(density, f"{LOCAL}{k}", data["natural"], pseudo.natural.size)
            deviations, log_jacobian, *_ = Deviations()(
                population.means, population.precision(), z, data["precision"], data["natural"]
            )
            pm.Potential(f"{k}.pseudo-prior", -(z**2).sum() / 2)
            logp = (log_jacobian + (z**2 - population.scores(deviations) ** 2) / 2).sum(axis=0)
            logp += size * math.log(2 * math.pi) / 2 - population.log_scales().sum()
            latents = population.means + deviations
        values |= people_values(plan, values, about, latents)
        density.kept.update({key: values[name] for name, key in self.keys[k].items()})
        params = unit_values(plan, values, as_data(f"{k}.at", units.arrays))
        for block in likelihood.blocks_by_person(units.trials, units.subject):
            [rows] = as_data(f"{k}.rows", {block.response: block.arrays}).values()
            logp += likelihood.person_graph(block.response, params, rows)
        return logp
