"""Plots of a solved bandit."""

import math
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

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
from ambiguity_fit.theory.bandit.solution import BanditSolution

BELIEF = "Belief that the risky arm is good"


def plot_bandit(solution: BanditSolution, *, ax: Target = None) -> Figure:
    """Draw the value function and its cutoff and, if there is an expert, her surplus."""
    has_expert = solution.gamma < math.inf
    title = (
        f"Robust bandit: r = {solution.r:g}, "
        rf"$\theta$ = {solution.theta_lo:g} or {solution.theta_hi:g}, "
        rf"$\sigma$ = {solution.sigma:g}, $\delta$ = {solution.delta:g}, "
        rf"$\alpha$ = {solution.alpha:g}"
    )
    if has_expert:
        title += rf", $\gamma$ = {solution.gamma:g}"
    figure, axes = panels(1 + has_expert, title, ax)
    beliefs = np.union1d(np.linspace(0, 1, 401), [solution.cutoff, solution.expert_cutoff])

    values = axes[0]
    values.plot(beliefs, solution.value(beliefs), color=BLUE, label="No expert")
    _mark(values, "Cutoff", solution.cutoff, float(solution.value(solution.cutoff)), BLUE, "o")
    if has_expert:
        cutoff = solution.expert_cutoff
        values.plot(beliefs, solution.expert_value(beliefs), "--", color=ORANGE, label="Expert")
        _mark(values, "Cutoff", cutoff, float(solution.expert_value(cutoff)), ORANGE, "s")
        _draw_surplus(axes[1], solution, beliefs)
    values.plot(beliefs, solution.myopic_value(beliefs), ":", color=GREY, label="No learning")
    values.set(xlabel=BELIEF, ylabel="Value (payoff per unit of time)")
    values.legend()
    return figure


def plot_bandit_cutoffs(solution: BanditSolution, *, ax: Target = None) -> Figure:
    """Draw the cutoffs against alpha, with the solution's other settings held as they are.

    Points mark the solution's own alpha. The agent plays the risky arm at beliefs above a curve.
    """
    # At this alpha, distrust costs as much as the good arm pays above the bad one.
    costly = solution.sigma**2 * solution.delta / (2 * solution.spread)
    own = [solution.alpha] if solution.alpha < math.inf else []
    alphas = np.union1d(np.geomspace(min([costly / 2, *own]), max([100 * costly, *own]), 300), own)
    solutions = [replace(solution, alpha=alpha) for alpha in alphas]
    curves = {"No expert": ([one.cutoff for one in solutions], BLUE, "-")}
    if solution.gamma < math.inf:
        curves["Expert"] = ([one.expert_cutoff for one in solutions], ORANGE, "--")
    curves["No learning"] = ([min(max(one.eta, 0), 1) for one in solutions], GREY, ":")
    figure, (panel,) = grid(1, 3.2, ax=ax)
    marked = np.flatnonzero(alphas == solution.alpha).tolist()
    lines = [
        panel.plot(alphas, cutoffs, line, color=colour, marker="o", ms=4, markevery=marked)[0]
        for cutoffs, colour, line in curves.values()
    ]
    panel.set(
        xlabel=r"Trust in the noise, $\alpha$" + readable_scale(panel, alphas),
        ylabel="Cutoff: least belief to play risky",
        ylim=(-0.03, 1.03),
    )
    legend_below(figure, lines, list(curves), ax)
    return figure


def plot_bandit_drift(solution: BanditSolution, *, ax: Target = None) -> Figure:
    """Draw the worst-case drift of the payoff against the belief. It jumps at the cutoff."""
    jumps = np.add.outer([solution.cutoff, solution.expert_cutoff], [-1e-9, 1e-9])
    beliefs = np.union1d([0, 1], jumps.clip(0, 1))
    figure, (panel,) = grid(1, 3.2, ax=ax)
    lines = panel.plot(beliefs, solution.drift(beliefs), color=BLUE)
    panel.set(xlabel=BELIEF, ylabel="Worst-case drift\n(payoff per unit of time)")
    if solution.gamma < math.inf:
        lines += panel.plot(beliefs, solution.expert_drift(beliefs), "--", color=ORANGE)
        legend_below(figure, lines, ["No expert", "Expert"], ax)
    return figure


def _draw_surplus(panel: Axes, solution: BanditSolution, beliefs: np.ndarray) -> None:
    panel.plot(beliefs, solution.surplus(beliefs), color=ORANGE)
    belief, surplus = solution.peak_surplus()
    if not math.isnan(belief):
        _mark(panel, "Peak", belief, surplus, ORANGE, "^")
        panel.legend()
    panel.set(xlabel=BELIEF, ylabel="Value added by the expert")


def _mark(panel: Axes, name: str, belief: float, height: float, colour: str, shape: str) -> None:
    panel.plot(belief, height, shape, color=colour, label=f"{name} at {belief:.4g}")
