"""An agent that `check_agent` rejects on sight is refused by everything that would use it."""

from pathlib import Path

import pytest

import ambiguity_fit as af
from ambiguity_fit.model import planning

TRIALS = Path(__file__).parents[1] / "cases" / "agent-standardise.csv.gz"


class Cued(af.LotteryAgent):
    """Max-min, with a bias that grows with a column."""

    columns = ("cue",)
    attitude = af.Parameter("aversion", "0 is neutral", af.Population("tanh(x)", "Normal(0, 1)"))
    slope = af.Parameter("slope", "for each unit of the cue", "Normal(0, 0.2)", 0.05)

    def __init__(self, coded=lambda rows: rows["cue"], shift=0.0):
        self.coded, self.shift = coded, shift

    def match(self, params, data):
        aversion = params["aversion"][data["unit"]] + self.shift
        return data["midpoint"] - aversion * data["width"] / 2

    def prepare(self, rows, response, constants):
        return super().prepare(rows, response, constants) | {"x": self.coded(rows).to_numpy(float)}

    def predict(self, params, data, response, constants):
        lead = super().predict(params, data, response, constants)
        return lead + params["slope"][data["unit"]] * data["x"] * float(response == "choice")


def standardised(rows):
    return (rows["cue"] - rows["cue"].mean()) / (rows["cue"].std(ddof=0) or 1)


FAULTY = {
    "standardises": (Cued(standardised), "changes with the other trials"),
    "rescales": (
        Cued(lambda rows: rows["low"] / rows["low"].max()),
        "changes with the other",
    ),
    "counts rows": (Cued(lambda rows: rows.groupby("unit").cumcount() / 84), "changes with the"),
    "not neutral": (Cued(shift=0.3), "not neutral"),
}
USES = {
    "fit": lambda agent: af.fit(TRIALS, agent, seed=1),
    "simulate": lambda agent: af.simulate(agent, TRIALS, seed=1),
    "design": lambda agent: af.check_design(TRIALS, agent),
    "types": lambda agent: af.types(TRIALS, [agent, "maxmin"], seed=1),
    "adaptive": lambda agent: af.adaptive(agent, TRIALS),
    "check_agent": lambda agent: af.check_agent(agent, TRIALS),
}


@pytest.mark.parametrize(
    ("fault", "use"), [*((k, "fit") for k in FAULTY), *(("counts rows", k) for k in [*USES][1:])]
)
def test_it_is_refused(fault, use):
    agent, message = FAULTY[fault]
    with pytest.raises(af.InputError, match=message):
        USES[use](agent)


@pytest.mark.parametrize(
    "options", [{}, {"mask_penalty": True}, {"utility": "levels"}, {"choice_rule": "ratio"}]
)
def test_a_sound_agent_passes_whatever_the_model_fixes(options):
    model = af.Model(Cued(), fixed={"aversion": 0.5}, options=options)
    assert "slope" in planning.planned(model, af.read(TRIALS))[0].estimates


def test_a_fit_that_was_made_unchecked_predicts_nothing(monkeypatch):
    few = af.read(af.read(TRIALS).table.groupby("subject").head(20).head(80))
    with monkeypatch.context() as patch:
        patch.setattr(planning, "vet", lambda *_: None)
        fit = af.fit(few, FAULTY["counts rows"][0], seed=1, draws=10, tune=20, quiet=True)
    with pytest.raises(af.InputError, match="changes with the other trials"):
        af.predict(fit, few)
