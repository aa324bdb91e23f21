import math

import numpy as np
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from ambiguity_fit.figures import save_figure

pytestmark = pytest.mark.filterwarnings("error")

ARMS = {"r": 0.2, "theta_lo": 0, "theta_hi": 1, "sigma": 0.4, "delta": 0.9, "alpha": 0.14}


def test_the_bandit_plot_marks_both_cutoffs_and_the_peak():
    figure = af.plot_bandit(af.solve_bandit(**ARMS, gamma=0.3))
    lines = [line for panel in figure.axes for line in panel.lines]
    marks = [line.get_xdata()[0] for line in lines if len(line.get_xdata()) == 1]
    assert marks == pytest.approx([0.3212, 0.6351, 0.4738], abs=5e-5)
    assert all(panel.get_xlabel() and panel.get_ylabel() for panel in figure.axes)
    assert figure.canvas.manager is None


def test_without_an_expert_there_is_no_surplus_panel():
    assert len(af.plot_bandit(af.solve_bandit(**ARMS)).axes) == 1


@pytest.mark.parametrize(
    "solve",
    [
        lambda: af.solve_minimax(300, 0.3),
        lambda: af.solve_minimax(math.inf),
        lambda: af.solve_masked_lottery(0.1, 0.6, 5),
        lambda: af.solve_masked_lottery(0.4, 0.4),
        lambda: af.solve_experiments([[[0.5, 0.5], [0.5, 0.5]], [[0.9, 0.1], [0.3, 0.7]]], 3),
    ],
)
def test_the_regret_curve_touches_the_value_at_natures_atoms(solve):
    solution = solve()
    figure = af.plot_minimax(solution)
    regret = figure.axes[1]
    assert regret.lines[0].get_ydata().max() == pytest.approx(solution.value)
    atoms = regret.collections[0].get_offsets().data
    assert atoms[:, 0] == pytest.approx(solution.support)
    assert atoms[:, 1] == pytest.approx(solution.value)
    assert all(panel.get_xlabel() and panel.get_ylabel() for panel in figure.axes)


def test_a_failed_save_names_the_file_and_leaves_nothing(tmp_path):
    (taken := tmp_path / "plot.svg").mkdir()
    with pytest.raises(af.InputError, match=r"plot\.svg, which is not a plain file"):
        save_figure(af.plot_bandit(af.solve_bandit(**ARMS)), taken)
    assert list(tmp_path.iterdir()) == [taken]


def test_the_cutoffs_pass_through_the_published_ones_and_fall_with_trust():
    alone, expert, myopic = af.plot_bandit_cutoffs(af.solve_bandit(**ARMS, gamma=0.3)).axes[0].lines
    for line, published in ((alone, 0.3212), (expert, 0.6351)):
        [marked] = line.get_xydata()[line.get_markevery()]
        assert marked == pytest.approx([0.14, published], abs=5e-5)
        assert line.get_ydata()[0] == 1 and (np.diff(line.get_ydata()) <= 0).all()
        assert (line.get_ydata() <= myopic.get_ydata()).all()


@pytest.mark.parametrize("change", [{"alpha": math.inf}, {"r": -5}, {"r": 5}])
def test_bandits_at_the_edges_can_be_drawn(change):
    solution = af.solve_bandit(**ARMS | change)
    for plot in (af.plot_bandit_cutoffs, af.plot_bandit_drift):
        assert np.isfinite(plot(solution).axes[0].lines[0].get_xydata()).all()


def test_the_game_with_one_signal_matches_its_closed_form():
    useless, perfect, worst, best = af.plot_minimax_game().axes[0].lines
    report = useless.get_xdata()
    # Half the time the signal is low, and the report of 1/4 is then 1/4 from either oracle's.
    assert useless.get_ydata() == pytest.approx((report - 0.5) ** 2 / 2 + 1 / 32)
    assert perfect.get_ydata() == pytest.approx((report - 1) ** 2 / 2 + 1 / 32)
    assert best.get_xydata()[0] == pytest.approx([3 / 4, 1 / 16])
    assert worst.get_ydata().min() == pytest.approx(1 / 16)


def test_the_trends_run_from_one_signal_towards_the_published_limit():
    precision, weight, regret = (
        panel.lines[0].get_ydata() for panel in af.plot_minimax_trends(100).axes
    )
    assert [precision[0], weight[0], regret[0]] == pytest.approx([1, 1 / 2, 1 / 16])
    assert [10 * (precision[-1] - 0.5), weight[-1]] == pytest.approx([0.799, 0.476], abs=0.005)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("bandit --figure drift", 0),
        ("minimax --n 1 --figure game", 0),
        ("minimax --n 2 --figure game", 2),
        ("minimax --n 9 --low 0.6 --figure trends", 2),
        ("minimax --n inf --figure trends", 2),
    ],
)
def test_solve_draws_a_figure_only_of_the_game_that_it_solved(line, status, tmp_path):
    assert main(["solve", *line.split(), "--plot", str(tmp_path / "plot.svg")]) == status
    assert (tmp_path / "plot.svg").exists() == (status == 0)
