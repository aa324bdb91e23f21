"""Which parts of the model of stated values a design has enough answers to estimate.

A person who gives few answers could be precise with one slip, or noisy with none. Chains seldom
cross between such rival fits, so each part of the model needs enough answers.
The count is of what the trials measure, whatever the agent, so that all Models of one data set
have one model of errors. docs/stated-values.md has the evidence.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

import pandas as pd

from ambiguity_fit.declarations import Decision, Population
from ambiguity_fit.errors import InputError
from ambiguity_fit.model.declarations import STATED
from ambiguity_fit.model.spec import Model
from ambiguity_fit.responses.stated import Stated
from ambiguity_fit.tables.record import counted
from ambiguity_fit.tasks.registry import TASKS

# The least number of answers for each thing that the trials measure about a person.
FOR_PERSONAL_NOISE = 3
FOR_SLIPS = 12
FOR_LOW_FLOOR = 30
LEAST_FOR_SLIPS = 24  # in all, however few those things
# The slip rate assumed with fewer answers. Estimated from so few real answers, it climbs until
# all but the most precise of them count as slips.
ASSUMED_SLIP = 0.03
_TELLING_SHARE = 0.1  # fifty_fifty needs this share of trials on which 1/2 is a poor answer


@dataclass(frozen=True)
class ErrorModel:
    """What was decided: options and default priors, the reasons in words, and each rate."""

    options: dict[str, Any] = field(default_factory=dict)
    priors: dict[str, Population | str] = field(default_factory=dict)
    said: list[str] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)


class _Count(NamedTuple):
    answers: int
    measured: int

    def enough(self, for_each: int, least: int = 0) -> tuple[bool, str]:
        needed = max(for_each * self.measured, least)
        reason = (
            f"the typical subject states {counted(self.answers, 'value')} for "
            f"{counted(self.measured, 'trait')} that the trials measure"
        )
        return self.answers >= needed, reason + (
            f", and it takes {needed}" if self.answers < needed else ""
        )


def error_model(model: Model, stimuli: pd.DataFrame) -> ErrorModel:
    """Decide from the number of stated values."""
    asked = stimuli[stimuli["response"].isin(STATED)]
    if asked.empty:
        return ErrorModel()
    noise = ErrorModel({"noise_floor": 0.0} if "noise" in model.fixed else {})
    if not model.options.get("rounded", True):
        if "edges" in asked and (asked["edges"] != "").any():
            raise InputError(
                "Some answers are intervals, but this Model takes every answer as an exact number. "
                "Use a Model without rounded = false, such as reu."
            )
        return noise
    response = STATED[asked["response"].iloc[0]]
    measured = TASKS[model.implementation.task].count_traits(stimuli)
    count = _Count(int(asked["subject"].value_counts().median()), measured)
    named = {*model.estimate, *model.priors, *model.formulas, *model.fixed, *model.options}
    if count.answers == 1 and named.isdisjoint(["noise", "personal_noise"]):
        reason = (
            "one value from each subject cannot tell it from real differences between them. The "
            "spread between subjects, and each one's interval, rest on the value assumed"
        )
        noise = ErrorModel(
            decisions=[Decision("noise", {"noise": response.assumed}, False, reason)]
        )
    elif "noise" not in model.fixed:
        noise = _noise(model, response, count)
    return replace(noise, decisions=[*noise.decisions, *_rates(model, response, count, asked)])


def _rates(model: Model, response: Stated, count: _Count, asked: pd.DataFrame) -> list[Decision]:
    """Decide whether slips are estimated, assumed or left out, and then fifty-fifty answers."""
    task = TASKS[model.implementation.task]
    _, slip, fifty_fifty = (parameter.name for parameter in response.parameters)
    shown = asked.filter(task.distinguishing)
    different = shown.assign(subject=asked["subject"]).drop_duplicates()
    kinds = int(different["subject"].value_counts().median())
    # If a few trials are repeated and get two different answers, either could be the slip.
    is_varied = kinds >= FOR_PERSONAL_NOISE * count.measured or kinds == count.answers > 1
    if not is_varied:
        reason = f"the typical subject meets only {counted(kinds, 'different trial')}"
        return [Decision(name, {name: 0.0}, False, reason) for name in (slip, fifty_fifty)]
    is_estimated, reason = count.enough(FOR_SLIPS, LEAST_FOR_SLIPS)
    reason += f", so it is taken to be {ASSUMED_SLIP:g}" if not is_estimated else ""
    tells = task.rules_out_half(asked).mean() >= _TELLING_SHARE
    telling = f"{'some' if tells else 'too few'} trials make the middle of the scale a poor answer"
    return [
        Decision(slip, {slip: ASSUMED_SLIP}, is_estimated, reason),
        Decision(fifty_fifty, {fifty_fifty: 0.0}, bool(tells), telling),
    ]


def _noise(model: Model, response: Stated, count: _Count) -> ErrorModel:
    """Decide whether noise is personal, and how low it may go."""
    prior, usual = model.priors.get("noise"), cast(Population, response.parameters[0].prior)
    is_personal, said = model.options.get("personal_noise"), []
    if prior is not None:
        is_personal, asked = "shared" not in prior, is_personal
        if asked not in (None, is_personal):
            raise InputError("The prior of noise contradicts personal_noise. Leave out the option.")
    elif is_personal is None and "noise" in model.formulas:
        is_personal = True
    elif is_personal is None:
        is_personal, reason = count.enough(FOR_PERSONAL_NOISE)
        overrule = " To overrule this, put personal_noise = true under [options]."
        whose = "each subject" if is_personal else "everybody"
        said = [f"noise: one for {whose}, because {reason}.{'' if is_personal else overrule}"]
    options: dict[str, Any] = {"personal_noise": is_personal}
    if prior is not None and ("link" in prior or not is_personal):
        return ErrorModel(options, {}, said)

    floor = model.options.get("noise_floor") if response.floors else 0.0
    if floor is None:
        is_low, reason = count.enough(FOR_LOW_FLOOR)
        floor = min(response.floors) if is_low else max(response.floors)
        if not is_low:
            said.append(
                f"noise: at least {floor:g}, because {reason} to measure less. To overrule this, "
                "put noise_floor under [options]."
            )
    # Somebody who follows a rule exactly pulls the noise to 0, and the likelihood of their other
    # parameters becomes a box, whose walls the sampler cannot follow. As part of the prior, the
    # floor is smooth, and the noise that is reported is the one in use.
    above = f"{floor:g}+" if floor else ""
    default = replace(usual, link=above + usual.link) if is_personal else f"{above}Log{usual.mu}"
    return ErrorModel(options, {"noise": default}, said)
