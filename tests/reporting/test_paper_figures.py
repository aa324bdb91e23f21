from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from ambiguity_fit.lottery.curves import choice_curves, stated_curves
from ambiguity_fit.lottery.designs import LOTTERY_DESIGNS
from ambiguity_fit.lottery.task import LotteryTask

STORED = Path(__file__).parents[1] / "stored"


def lines(panel, marker):
    return [line for line in panel.lines if line.get_marker() == marker]


def test_choice_curves_show_the_raw_shares_over_the_predictive_check(clinic_fit):
    figure = af.plot_choices(clinic_fit, "group")
    panel = figure.axes[7]
    assert panel.get_title() == "Visit: 2\nGroup: patient\nPartly hidden odds"
    assert [text.get_text() for text in panel.get_legend().texts] == ["24", "50", "74"]
    widest = "group == 'patient' and visit == 2 and p_low == 0.13"
    shares = clinic_fit.trials.table.query(widest).groupby("prize")["choice"].mean()
    [points] = lines(panel, "D")
    assert points.get_xydata() == pytest.approx(shares.reset_index().to_numpy(float))
    check = af.predictive_check(clinic_fit, ["group", "visit", "mask", "prize"]).query(widest)
    assert panel.lines[-2].get_ydata() == pytest.approx(check["median"].to_numpy())
    band = pd.DataFrame(panel.collections[-1].get_paths()[0].vertices).groupby(0)[1]
    assert band.agg(["min", "max"]).to_numpy() == pytest.approx(
        check[["lower", "upper"]].to_numpy()
    )


def test_stated_values_keep_urns_and_colours_apart(standard_fit):
    panel = af.plot_stated_values(standard_fit).axes[1]
    assert panel.get_title() == "Urn A, bet on red"
    rows = standard_fit.trials.table.query("urn == 'A' and bet_on == 'red'")
    narrow = rows[np.isclose(rows["p_high"] - rows["p_low"], 0.2)]
    means = narrow.groupby(100 * narrow["p_low"] + 10)["matching_p"].mean()
    assert lines(panel, "o")[0].get_xydata() == pytest.approx(means.reset_index().to_numpy())


@pytest.mark.parametrize("name", LOTTERY_DESIGNS)
def test_every_trial_of_every_design_is_in_one_point(name):
    table = LOTTERY_DESIGNS[name]().trials
    lay_out = choice_curves if table["response"].iloc[0] == "choice" else stated_curves
    panels = lay_out(table, LotteryTask().planned(table))
    trials = pd.concat([panel.trials for panel in panels])
    assert sorted(trials.index) == list(table.index) and trials.notna().all(axis=None)
    assert all(panel.trials["curve"].max() < len(panel.names) <= 6 for panel in panels)


def test_jittered_trials_are_binned():
    rng = np.random.default_rng(1)
    half = rng.uniform(0.01, 0.5, 500)
    table = pd.DataFrame({"p_low": 0.5 - half, "p_high": 0.5 + half, "ref_prize": 5.0})
    table = table.assign(prize=rng.uniform(5, 50, 500), other=0.0)
    [panel] = choice_curves(table, table)
    assert len(panel.names) == 6 and panel.trials["x"].nunique() == 10
    assert panel.trials["x"].mean() == pytest.approx(table["prize"].mean())


def test_the_mask_of_a_priced_loss_is_on_the_better_outcome():
    table = pd.DataFrame({"p_low": [0.1, 0.3], "p_high": [0.1, 0.3], "prize": -10.0, "other": 0.0})
    [panel] = stated_curves(table, LotteryTask().stimuli(table).assign(response="ce"))
    assert list(panel.trials["x"]) == [90, 70] and "better outcome" in panel.xlabel


def test_conditions_show_each_person_in_their_own_group_and_visit(clinic_fit):
    [panel] = af.plot_conditions(clinic_fit, "aversion").axes
    assert [label.get_text() for label in panel.get_xticklabels()] == ["1", "2", "1", "2"]
    groups = clinic_fit.trials.table.groupby("subject")["group"].first()
    people = clinic_fit.subjects().query("parameter == 'aversion' and level != ''")
    estimates = clinic_fit.group().query("parameter == 'aversion'").set_index("level")
    diamonds = [line for line in lines(panel, "D") if len(line.get_xdata())]
    for k, group in enumerate(["control", "patient"]):
        x, y = lines(panel, "o")[k].get_xydata().T
        for visit, tick in zip("12", panel.get_xticks()[2 * k :], strict=False):
            theirs = people[(people["subject"].map(groups) == group) & (people["level"] == visit)]
            drawn = y[(abs(x - tick) < 0.2) & ~np.isnan(y)]
            assert sorted(drawn) == sorted(theirs["median"])
        medians = estimates.loc[[f"{group}, 1", f"{group}, 2"], "median"]
        assert list(diamonds[k].get_ydata()) == list(medians)


def test_a_figure_that_does_not_apply_says_why(standard_fit, clinic_fit):
    with pytest.raises(af.InputError, match="has no choices"):
        af.plot_choices(standard_fit)
    with pytest.raises(af.InputError, match="Fit it with a formula"):
        af.plot_conditions(standard_fit)
    with pytest.raises(af.InputError, match="48 panels"):
        af.plot_choices(clinic_fit, "subject")
    with pytest.raises(af.InputError, match="a list of 4 Matplotlib Axes"):
        af.plot_choices(clinic_fit, ax=Figure().subplots())


def test_every_plot_of_one_panel_stays_inside_the_axes_it_is_given(standard_fit, clinic_fit):
    recovery, power = (af.load_study(STORED / f"format-1-{k}") for k in ("recovery", "power"))
    comparison = af.Comparison.load(STORED / "format-1-comparison")
    confusion = pd.DataFrame({"generated_by": ["a"], "fitted_with": ["a"], "best": [1.0]})
    bandit = af.solve_bandit(r=0.2, theta_lo=0, theta_hi=1, sigma=0.4, delta=0.9, alpha=0.14)
    calls = {
        "masks mask_width masks_from_zero minimax_game": (),
        "subjects effects conditions predictive": (clinic_fit,),
        "beliefs": (standard_fit, "A"),
        "chains": (standard_fit, 1),
        "comparison comparison_subjects": (comparison,),
        "recovery tradeoffs": (recovery,),
        "confusion": (replace(recovery, confusion=confusion),),
        "power": (power,),
        "bandit bandit_cutoffs bandit_drift": (bandit,),
    }
    for names, arguments in calls.items():
        for name in names.split():
            figure = Figure(figsize=(3, 2))
            panel = figure.subfigures(1, 2)[0].subplots()
            assert getattr(af, f"plot_{name}")(*arguments, ax=panel) is figure, name
            assert panel.has_data() and figure.axes == [panel] and not figure.legends, name
            assert list(figure.get_size_inches()) == [3, 2] and not figure.get_suptitle(), name


def test_masks_from_zero_match_the_closed_form_for_a_uniform_belief():
    maxmin, reu = af.plot_masks_from_zero([2], [(1, 1)], aversion=0.5).axes[0].lines
    width = maxmin.get_xdata()
    assert maxmin.get_ydata() == pytest.approx(width / 4)
    assert reu.get_ydata() == pytest.approx(width / np.sqrt(3))


def test_the_fit_command_writes_its_figures_and_spares_the_user_s(
    clinic_fit, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(af, "fit", lambda *_, **__: clinic_fit)
    af.write_csv(clinic_fit.trials.table.head(168), "trials.csv")
    assert main(["fit", "trials.csv", "--out", "out"]) in (0, 3)
    assert {path.name for path in Path("out").glob("*.svg")} == {"choices.svg", "conditions.svg"}
    assert main(["figure", "out", "conditions", "--out", "people.pdf"]) == 0
    assert Path("people.pdf").read_bytes().startswith(b"%PDF")
    assert main(["figure", "out", "conditions", "--by", "visit", "--out", "people.pdf"]) == 2
    Path("mine").mkdir()
    Path("mine/choices.svg").write_text("my drawing")
    monkeypatch.setattr(af, "fit", lambda *_, **__: pytest.fail("it should refuse before fitting"))
    assert main(["fit", "trials.csv", "--out", "mine"]) == 2
