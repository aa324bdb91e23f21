"""Simulating adaptive designs, and reading, planning and checking their data."""

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from ambiguity_fit.lottery.experiment.engine import Engine
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.planning import planned
from ambiguity_fit.results.checks.selection import adaptive_findings, excess_variance
from ambiguity_fit.results.checks.wording import message

COLUMN = "adaptive_candidates"


@pytest.fixture(scope="module")
def design(grid):
    return af.adaptive_design("maxmin", grid, 12)


@pytest.fixture(scope="module")
def table(design):
    return af.simulate("maxmin", design, 30, seed=1).trials.table


def test_simulated_people_get_the_trials_that_their_answers_call_for(design, table):
    assert (
        table.groupby("subject")[["paid", COLUMN]]
        .agg({"paid": "sum", COLUMN: "count"})
        .eq(1)
        .all(axis=None)
    )
    assert table.groupby("subject").size().eq(12).all()
    rows = table[table["subject"] == "s07"].drop(columns="paid").to_dict("records")
    for position in np.flatnonzero(table.loc[table["subject"] == "s07", "paid"] == 0):
        session = Engine(design.start.args[0])
        session.resume(rows[:position])
        assert session.next().items() <= rows[position].items()


def test_the_plan_is_that_of_the_candidates_whatever_was_shown():
    candidates = pd.DataFrame(
        [
            (0.3, 0.7, 12, "A", "red"),
            (0.3, 0.7, 12, "A", "blue"),
            (0.0, 1.0, 20, "B", "blue"),
            (0.5, 0.5, 12, None, None),
        ],
        columns=["p_low", "p_high", "prize", "urn", "bet_on"],
    ).assign(ref_prize=5)
    session = af.adaptive("reu", candidates, seed=1)
    session.next()
    session.record(1)
    carried = session.log()[COLUMN][0]

    def plan_of(rows, text):
        shown = pd.concat([candidates.iloc[rows].assign(subject=name) for name in "ab"])
        trials = af.read(shown.assign(choice=1, **{COLUMN: text}).reset_index(drop=True))
        return planned(af.Model("reu"), trials)

    (whole, _), (plan, observed) = plan_of([0, 1, 2, 3], None), plan_of([0], carried)
    assert (plan.terms, plan.entries, plan.derived) == (whole.terms, whole.entries, whole.derived)
    assert observed["mirrored"].all()  # red is the urn's second colour, though blue was never shown
    assert "rho" in plan_of([0], None)[0].fixed


def test_near_indifference_is_no_sign_of_wrong_coding(table):
    against = table.assign(choice=(table["prize"] * table["p_high"] < 12).astype(int))
    assert "chosen less as it gets better" in af.read(against, ignore=COLUMN).warnings[0]
    assert not af.read(against).warnings


def test_the_check_of_subjects_expects_no_excess_and_finds_a_wrong_attitude(design):
    people = pd.DataFrame({"subject": range(150), "aversion": np.linspace(-0.9, 0.9, 150)})
    fixed = {"rho": 0.9, "sensitivity": 15, "lapse": 0.02}
    trials = af.simulate("maxmin", design, people, truth=fixed, seed=1).trials
    plan, observed = planned(af.Model("maxmin", fixed=fixed), trials)
    true, alike = (
        Evaluator(plan, {"aversion": values[None, None]})
        for values in (people["aversion"].to_numpy(), np.zeros(150))
    )
    excess = excess_variance(true, observed)
    assert abs(excess.mean()) < 3 * excess.sem() and not adaptive_findings(true, observed)
    [finding] = adaptive_findings(alike, observed)
    assert "more variance than it expects" in message(finding)


def test_damaged_candidates_are_refused(table):
    cut = table.assign(**{COLUMN: table[COLUMN].str[:100]})
    with pytest.raises(af.InputError, match=f"damaged.*--ignore {COLUMN}"):
        af.read(cut)


def test_colours_that_were_renamed_afterwards_are_refused(grid):
    both = pd.concat([grid.assign(bet_on=colour) for colour in ("blue", "red")])
    table = af.simulate("maxmin", af.adaptive_design("maxmin", both, 6), 3, seed=1).trials.table
    with pytest.raises(af.InputError, match="not those of the adaptive candidates"):
        af.read(table.replace("blue", "cyan"))


def test_a_fit_is_the_truth_unless_its_parameters_mean_something_else(clinic_fit):
    design = af.adaptive_design(clinic_fit, "levy", 3)

    def medians(model):
        truth = af.simulate(model, design, 2, seed=1).truth
        return truth[truth["subject"] == ""].set_index("parameter")["value"]

    fitted = clinic_fit.group().query("level == ''").set_index("parameter")["median"]
    assert medians("maxmin")["aversion"] == pytest.approx(fitted["aversion"], abs=1e-3)
    assert medians("levy-exp")["rho"] == pytest.approx(fitted["rho"], abs=1e-3)
    assert medians("levy-exp")["aversion"] != medians("maxmin")["aversion"]


def test_what_needs_a_fixed_list_says_so(design):
    for ask in (
        af.check_design,
        lambda x: af.power(design=x, quick=True),
        lambda x: af.calibrate(design=x),
    ):
        with pytest.raises(af.InputError, match="needs a fixed list"):
            ask(design)


@pytest.mark.slow
def test_the_commands_take_adaptive_designs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    adaptive = "--design levy --adaptive 20 --seed 1 --population"
    people = "--subjects 30 --truth aversion=Uniform(0.2,0.95)"
    assert main(f"simulate {adaptive} maxmin {people} --out pilot".split()) == 0
    assert main(["fit", "pilot", "--model", "maxmin", "--seed", "1", "--out", "fit"]) == 0
    fit = af.load("fit")
    assert fit.checks.describes_data and "picked from their own answers" in str(fit.checks)
    assert "picked adaptively" in af.methods(fit)[0]
    assert not af.fit(fit.trials, "neutral", seed=1, quiet=True).checks.describes_data

    study = f"{adaptive} fit --subjects 12 --replicates 1 --cores 1 --draws 200 --chains 2"
    study += " --truth aversion=Uniform(-0.5,0.95)"  # so that there are differences to recover
    assert main(f"recover {study} --out recovery".split()) in (0, 3)
    recovered = pd.read_csv("recovery/recovery.csv").query("scope == 'subject'")
    assert recovered.set_index("parameter")["correlation"]["aversion"] > 0.5
    assert main(f"power {study} --trials 6 9 --out power".split()) in (0, 3)
    assert pd.read_csv("power/power.csv")["trials"].tolist() == [6, 9]
    assert main(f"recover {study.replace('20', '21')} --out recovery".split()) == 2
