"""Keys of a Model that can have no effect on the trials at hand."""

from ambiguity_fit.model.declarations import declared_options, declared_parameters, family_of
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.spec import Model
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.model.validation import prior_for

_NO_BEARING = "it has no bearing on these answers"


def unused_settings(model: Model, plan: Plan) -> dict[str, str]:
    """Return each such key with the reason. One that only spells out a default is not listed."""
    agent = plan.agent
    declared = declared_parameters(agent, options=model.options)

    def with_families(terms: dict) -> set[str]:
        return {*terms, *map(plan.topic, terms)}

    present, estimated = with_families(plan.terms), with_families(plan.estimates)
    unused = {}
    for name, option in declared_options(agent).items():
        if model.options.get(name, option.default) != option.default and name not in plan.options:
            unused[f"options.{name}"] = _NO_BEARING
    for name in model.estimate:
        if name not in present:
            unused[f'estimate = ["{name}"]'] = _NO_BEARING
    for name, value in model.fixed.items():
        # A value that the parameter amounts to anyway is the model that was asked for.
        if name not in present and value != getattr(declared.get(name), "absent", None):
            unused[f"fixed.{name}"] = _NO_BEARING
    for name, given in model.priors.items():
        parameter = declared[family_of(name, declared)]
        if name not in estimated and prior_for(parameter, given) != parameter.prior:
            fixed = (
                f'{name} is not estimated. To estimate it, put estimate = ["{name}"] in the Model'
            )
            unused[f"priors.{name}"] = fixed if name in present else _NO_BEARING
    for name in model.effects:
        if name not in with_families(plan.having(Regression)):
            unused[f"effects.{name}"] = f"{name} has no formula"
    return unused
