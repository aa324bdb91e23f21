"""The `solve` commands: an agent's optimal rule, as text, JSON or a plot."""

import math
import sys
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import App

import ambiguity_fit as af
from ambiguity_fit.cli.options import Overwrite
from ambiguity_fit.errors import InputError, aligned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ambiguity_fit.theory.bandit.solution import BanditSolution
    from ambiguity_fit.theory.minimax.solution import MinimaxSolution

BELIEFS = (0.05, 0.25, 0.5, 0.75, 0.95)
MOST_ROWS = 21

solve = App(
    name="solve",
    help="Compute a theory's optimal rule.",
)


@solve.command
def bandit(
    *,
    r: float = 0.2,
    theta_lo: float = 0.0,
    theta_hi: float = 1.0,
    sigma: float = 0.4,
    delta: float = 0.9,
    alpha: float = 0.14,
    gamma: float = math.inf,
    json: bool = False,
    plot: Path | None = None,
    figure: Literal["value", "cutoffs", "drift"] | None = None,
    overwrite: Overwrite = False,
) -> None:
    """Find when an agent who distrusts a risky arm's noise gives that arm up.

    Args:
        r: The safe arm's payoff per unit of time.
        theta_lo: The risky arm's mean payoff if it is bad.
        theta_hi: The risky arm's mean payoff if it is good.
        sigma: The risky arm's noise.
        delta: The discount rate.
        alpha: Trust in the noise. Ambiguity aversion is 1/alpha, so inf is a Bayesian.
        gamma: The noise of an expert's signal, or inf for no expert.
        json: Print JSON in place of text.
        plot: Also draw a figure, to a .png, .pdf or .svg file.
        figure: What to draw: the value function (the default), the cutoffs against alpha, or the
            worst-case drift against the belief.
    """
    _check_plot(plot, figure)
    given = {"r": r, "theta_lo": theta_lo, "theta_hi": theta_hi, "sigma": sigma}
    given |= {"delta": delta, "alpha": alpha, "gamma": gamma}
    solution = af.solve_bandit(**given)
    if plot:
        others = {"cutoffs": af.plot_bandit_cutoffs, "drift": af.plot_bandit_drift}
        _save(others.get(figure or "", af.plot_bandit)(solution), plot, overwrite)
    print(_json(given | _bandit_record(solution)) if json else _bandit_text(given, solution))


@solve.command
def minimax(
    *,
    n: float,
    prior: float | None = None,
    loss: Literal["squared", "log"] = "squared",
    game: Literal["state", "lottery"] = "state",
    low: float | None = None,
    high: float = 1.0,
    true_precision: float | None = None,
    json: bool = False,
    plot: Path | None = None,
    figure: Literal["rule", "game", "trends"] | None = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the report with the least worst-case regret, when signals have unknown precision.

    Args:
        n: The number of signals or draws, or inf for the limit of many signals.
        prior: The chance of state 1, by default 0.5.
        loss: How a report is scored.
        game: Guess a hidden state from signals, or a masked lottery's chance from draws.
        low: Nature's lowest choice: by default a precision of 0.5, or a chance of 0.
        high: Nature's highest choice.
        true_precision: Also give the price of robustness, and the chances of under- and
            over-inference, when this is the signals' real precision.
        json: Print JSON in place of text.
        plot: Also draw a figure, to a .png, .pdf or .svg file.
        figure: What to draw: the rule and its regret (the default), the game with one signal, or
            the trends from one signal up to n.
    """
    _check_plot(plot, figure)
    if game == "state":
        prior, low = 0.5 if prior is None else prior, 0.5 if low is None else low
        solution = af.solve_minimax(n, prior, loss, low=low, high=high)
    elif prior is None:
        solution = af.solve_masked_lottery(low or 0.0, high, n, loss)
    else:
        raise InputError("A lottery has no prior. Give its mask with --low and --high.")
    truth = {} if true_precision is None else _truth_record(solution, true_precision)
    if plot:
        _save(_minimax_figure(solution, figure or "rule"), plot, overwrite)
    print(_json(_minimax_record(solution) | truth) if json else _minimax_text(solution, truth))


def _minimax_figure(solution: "MinimaxSolution", figure: str) -> "Figure":
    if figure == "rule":
        return af.plot_minimax(solution)
    if solution.prior is None or (solution.low, solution.high) != (0.5, 1):
        raise InputError(
            f"--figure {figure} needs a finite --n, and takes neither --game lottery, --low nor "
            "--high."
        )
    if figure == "trends":
        return af.plot_minimax_trends(solution.n, solution.prior, solution.loss)
    if solution.n != 1:
        raise InputError("--figure game shows the game with one signal, so it needs --n 1.")
    return af.plot_minimax_game(solution.prior, solution.loss)


def _bandit_record(solution: "BanditSolution") -> dict[str, Any]:
    def values(name: str) -> dict[str, float]:
        return {f"{name}_p{100 * p:02.0f}": float(getattr(solution, name)(p)) for p in BELIEFS}

    belief, surplus = solution.peak_surplus()
    return {
        "ambiguity_cost": solution.ambiguity_cost,
        "worst_case_drift": solution.worst_case_drift,
        "eta": solution.eta,
        "lambda": solution.exponent,
        "cutoff": solution.cutoff,
        **values("value"),
        "expert_lambda": solution.expert_exponent,
        "expert_cutoff": solution.expert_cutoff,
        **values("expert_value"),
        "peak_surplus": surplus,
        "peak_surplus_belief": None if math.isnan(belief) else belief,
    }


def _bandit_text(given: dict[str, float], solution: "BanditSolution") -> str:
    facts: dict[str, Any] = {
        "Ambiguity cost": solution.ambiguity_cost,
        "Worst-case drift": solution.worst_case_drift,
        "Myopic cutoff (eta)": solution.eta,
        "lambda": solution.exponent,
        "Cutoff": solution.cutoff,
    }
    columns = {"Belief": BELIEFS, "Value": solution.value(BELIEFS)}
    if solution.gamma < math.inf:
        belief, surplus = solution.peak_surplus()
        where = "" if math.isnan(belief) else f" at belief {belief:.4g}"
        facts["Lambda, with the expert"] = solution.expert_exponent
        facts["Cutoff, with the expert"] = solution.expert_cutoff
        facts["Peak surplus"] = f"{surplus:.8g}{where}"
        columns["With the expert"] = solution.expert_value(BELIEFS)
        columns["Surplus"] = solution.surplus(BELIEFS)
    advice = "Play the risky arm while the belief that it is good is above the cutoff."
    if not 0 < solution.eta < 1:
        advice = f"{'Never' if solution.eta >= 1 else 'Always'} play the risky arm."
    heading = ", ".join(f"{name} = {value:.12g}" for name, value in given.items())
    return "\n\n".join([heading, advice, _facts(facts), _table(columns)])


def _minimax_record(solution: "MinimaxSolution") -> dict[str, Any]:
    scalars = ("game", "n", "loss", "prior", "low", "high", "value", "gap")
    return {name: getattr(solution, name) for name in scalars} | {
        name: getattr(solution, name).tolist() for name in ("support", "weights", "at", "rule")
    }


def _truth_record(solution: "MinimaxSolution", precision: float) -> dict[str, float]:
    cost = af.price_of_robustness(solution, precision)
    bias = af.inference_bias(solution, precision)
    return {
        "true_precision": precision,
        "log_error": cost.log_error,
        "log_oracle_error": cost.log_oracle_error,
        "price_of_robustness": cost.price,
        "under_inference": bias.under,
        "over_inference": bias.over,
    }


def _minimax_text(solution: "MinimaxSolution", truth: dict[str, float]) -> str:
    atom, outcome = {
        "state": ("Precision", "High signals"),
        "limit": ("c", "z"),
        "lottery": ("Chance", "Wins"),
    }[solution.game]
    prior = "" if solution.prior is None else f", prior = {solution.prior:.12g}"
    rows = _rows_to_show(solution)
    part = "" if len(rows) == solution.at.size else " (in part; --json gives it all)"
    blocks = [
        f"n = {solution.n:.12g}{prior}, {solution.loss} loss, "
        f"{atom.lower()} from {solution.low:.12g} to {solution.high:.12g}",
        _facts({"Minimax regret": solution.value, "Duality gap": f"{solution.gap:.1e}"}),
        "Nature's mixture\n" + _table({atom: solution.support, "Weight": solution.weights}),
        f"The rule{part}\n" + _table({outcome: solution.at[rows], "Report": solution.rule[rows]}),
    ]
    if truth:
        labels = (
            "If the true precision is",
            "Log of mean squared error",
            "The same for an oracle",
            "Price of robustness",
            "Chance of under-inference",
            "Chance of over-inference",
        )
        blocks.append(_facts(dict(zip(labels, truth.values(), strict=True))))
    return "\n\n".join(blocks)


def _rows_to_show(solution: "MinimaxSolution") -> range:
    """Choose evenly spaced outcomes, keeping to those near a tie, where the rule moves."""
    size = solution.at.size
    if size <= MOST_ROWS:
        return range(size)
    middle = reach = (size - 1) // 2
    if solution.game == "state":
        reach = min(reach, round(2.5 * math.sqrt(size)))
    elif solution.game == "limit":
        reach = int(((solution.at > 0) & (solution.at <= 5)).sum())
    step = math.ceil(reach / (MOST_ROWS // 2))
    reach -= reach % step
    return range(middle - reach, middle + reach + 1, step)


def _facts(facts: dict[str, Any]) -> str:
    rows = [(name, x if isinstance(x, str) else f"{x:.8g}") for name, x in facts.items()]
    return "\n".join(aligned(rows, ""))


def _table(columns: dict[str, Any]) -> str:
    rows = [[f"{value:.8g}" for value in row] for row in zip(*columns.values(), strict=True)]
    return "\n".join("".join(f"{cell:<17}" for cell in row).rstrip() for row in [columns, *rows])


def _json(record: dict[str, Any]) -> str:
    """Write strict JSON, which has no infinity, so that one becomes the text "inf"."""
    infinite = {
        name: str(value) for name, value in record.items() if value in (math.inf, -math.inf)
    }
    return dumps(record | infinite, indent=2, allow_nan=False)


def _check_plot(path: Path | None, figure: str | None) -> None:
    if figure and not path:
        raise InputError(f"--figure {figure} needs a file to draw to, as in --plot {figure}.pdf.")
    if path:
        from ambiguity_fit.figures import plot_format

        plot_format(path)


def _save(figure: "Figure", path: Path, overwrite: bool) -> None:
    from ambiguity_fit.figures import save_figure

    save_figure(figure, path, overwrite)
    print(f"Wrote {path}", file=sys.stderr)
