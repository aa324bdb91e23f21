"""Plots of minimax-regret games."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import logit

from ambiguity_fit.figures import (
    BLUE,
    GREY,
    ORANGE,
    Target,
    grid,
    legend_below,
    panels,
    readable_scale,
)
from ambiguity_fit.theory.checks import whole
from ambiguity_fit.theory.minimax.games import state_chances
from ambiguity_fit.theory.minimax.losses import Generator, as_loss
from ambiguity_fit.theory.minimax.solution import MOST_SIGNALS, MinimaxSolution, solve_minimax

# For each game: the outcome, the report, and Nature's choice.
LABELS = {
    "state": ("High signals, k", "Reported chance of state 1", "Precision of a signal"),
    "limit": (
        r"$z = (2k - n) / \sqrt{n}$",
        "Reported chance of state 1",
        r"$c$, where the precision is $1/2 + c / \sqrt{n}$",
    ),
    "lottery": ("Wins seen, k", "Estimated chance of winning", "True chance of winning"),
    "experiments": ("Outcome (row of at)", "Reported chance of state 1", "Experiment"),
}


def plot_minimax(solution: MinimaxSolution, *, ax: Target = None) -> Figure:
    """Draw the rule, and its regret at each of Nature's choices with her mixture marked."""
    prior = "" if solution.prior is None else f", prior {solution.prior:.12g}"
    title = f"Minimax regret: n = {solution.n:.12g}{prior}, {solution.loss} loss"
    figure, (rule, regret) = panels(2, title, ax)
    outcome, report, choice = LABELS[solution.game]
    _draw_rule(rule, solution)
    rule.set(xlabel=outcome, ylabel=report, ylim=(-0.03, 1.03))
    _draw_regret(regret, solution)
    regret.locator_params("x", nbins=5)
    regret.set(xlabel=choice, ylabel="Expected regret")
    return figure


def plot_minimax_game(
    prior: float = 0.5, loss: str | Generator = "squared", *, ax: Target = None
) -> Figure:
    """Draw the game with one signal: the regret of each report after a high signal.

    There is a curve for a useless signal, one for a perfect signal, and their worst case over all
    precisions, which is least at the minimax report. The report after a low signal stays at its
    minimax value.
    """
    solution, scoring = solve_minimax(1, prior, loss), as_loss(loss)
    best = solution.rule[1]
    reports = np.union1d(np.linspace(prior, 1, 201)[:-1], best)
    chances = state_chances(1, prior, np.linspace(0.5, 1, 51), counts=np.arange(2.0))
    rules = (np.array([solution.log_odds[0], logit(report)]) for report in reports)
    regret = np.array([chances.regret(rule, scoring) for rule in rules])
    figure, (panel,) = grid(1, 3.2, ax=ax)
    lines = [
        *panel.plot(reports, regret[:, 0], color=BLUE),
        *panel.plot(reports, regret[:, -1], "--", color=ORANGE),
        *panel.plot(reports, regret.max(axis=1), color="#DDDDDD", lw=6, zorder=1),
        *panel.plot(best, solution.value, "o", color="black"),
    ]
    panel.set(xlabel="Reported chance of state 1, after a high signal", ylabel="Expected regret")
    panel.set_ylim(0, 1.1 * regret[0].max())  # log loss has no bound near a report of 1
    labels = ["Useless signal", "Perfect signal", "Worst case", f"Minimax: {best:.3g}"]
    legend_below(figure, lines, labels, ax)
    return figure


def plot_minimax_trends(
    most: float = 100, prior: float = 0.5, loss: str | Generator = "squared", *, ax: Target = None
) -> Figure:
    """Draw how Nature's mixture and the minimax regret change with the number of signals.

    Args:
        most: The largest number of signals.
        prior: The chance of state 1.
        loss: As for `solve_minimax`.
        ax: Three Matplotlib Axes to draw on, in place of a new figure.
    """
    most = int(whole("The largest number of signals", most, 2, MOST_SIGNALS))
    sizes = np.union1d(np.arange(1, min(most, 10)), np.geomspace(1, most, 20).round())
    games = [solve_minimax(n, prior, loss) for n in sizes]
    limit = solve_minimax(math.inf, prior, loss)
    trends = {
        "Precision of informative signals": (
            [game.support[-1] for game in games],
            np.minimum(0.5 + limit.support[-1] / np.sqrt(sizes), 1),
        ),
        "Nature's weight on them": ([game.weights[-1] for game in games], limit.weights[-1]),
        "Minimax regret": ([game.value for game in games], limit.value),
    }
    figure, axes = grid(3, 3.0, ax=ax, width=3.4)
    for panel, (name, (exact, approached)) in zip(axes, trends.items(), strict=True):
        lines = panel.plot(sizes, exact, "o-", color=BLUE, ms=3)
        lines += panel.plot(sizes, np.broadcast_to(approached, sizes.shape), ":", color=GREY)
        if not (note := readable_scale(panel, sizes)):
            panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        panel.set(xlabel=f"Number of signals{note}", ylabel=name)
    legend_below(figure, lines, ["Exact", "From the limit game"], ax)
    return figure


def _draw_rule(panel: Axes, solution: MinimaxSolution) -> None:
    listed = solution.game == "experiments"
    outcomes = np.arange(solution.rule.size) if listed else solution.at
    shown = np.ones(outcomes.size, dtype=bool)
    if solution.game == "state":  # further from a tie, the rule is flat at 0 or 1
        shown = np.abs(2 * outcomes - solution.n) <= 10 * math.sqrt(solution.n)
    style = "o" if listed else "o-" if shown.sum() <= 70 else "-"
    panel.plot(outcomes[shown], solution.rule[shown], style, color=BLUE, markersize=4)
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if solution.prior is not None:
        panel.axhline(solution.prior, color=GREY, linestyle=":", label="Prior")
        panel.legend()


def _draw_regret(panel: Axes, solution: MinimaxSolution) -> None:
    if solution.game == "experiments":
        choices, style = np.arange(solution.high + 1), "s"
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        # At large n all the regret is close to the lowest precision.
        reach = solution.low + 4 * (solution.support[-1] - solution.low)
        even = np.linspace(solution.low, min(solution.high, reach), 120)
        choices, style = np.union1d(even, solution.support), "-"
    panel.plot(choices, solution.regret(choices), style, color=BLUE, label="The rule's regret")
    panel.axhline(solution.value, color=GREY, linestyle=":", label=f"Value, {solution.value:.4g}")
    panel.scatter(
        solution.support,
        solution.regret(solution.support),
        s=250 * solution.weights,
        color=ORANGE,
        zorder=3,
        label="Nature's mixture (area is weight)",
    )
    panel.set_ylim(0, 1.45 * solution.value or 1)
    panel.legend(loc="upper right")
