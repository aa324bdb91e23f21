"""The bandit: from each round's history to stimuli, and from a list of rounds to a history."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ambiguity_fit.bandit.designs import BANDIT_DESIGNS
from ambiguity_fit.bandit.table import COLUMNS, ROUND
from ambiguity_fit.errors import InputError
from ambiguity_fit.tasks.base import IS_STICKY, MAX_TRIALS, Answer, Answerer, Task
from ambiguity_fit.theory.bandit import beliefs, cutoffs

MAX_ROUND_LENGTH = 2_000
_HISTORY = ["log_odds", "distrust", "lead_precision", "lead_sum", "share_left"]


class BanditTask(Task):
    """A stimulus is all that one decision depends on, so no agent needs to see another row.

    Its columns are `log_odds` (Bayes' belief from the round's earlier rows), `distrust` (what an
    agent with kappa = 1 and alpha = 1 has added to that), the exploration `bonus`, and the two
    parts of the myopic cutoff, which is `break_even` + `cost` / alpha.

    A lead is a payoff per unit of time less the safe arm's, as a share of theta_hi - theta_lo. A
    Normal belief about the risky arm's lead opens with the mean `opening_lead`, and has the mean
    `lead_sum` / `lead_precision`. `share_left` is 0 unless the round has a known length.
    """

    name = "bandit"
    designs = BANDIT_DESIGNS
    responses: ClassVar = {
        "arm": Answer("choice", "share of risky choices", "the agent's prediction")
    }
    regressors: ClassVar = {
        "value_risky": "the risky arm's payoff per unit of time, less the cost of ambiguity",
        "value_safe": "the safe arm's payoff per unit of time",
        "uncertainty": "the standard deviation of the belief about the risky arm's payoff",
        "prediction_error": "what the risky arm paid per unit of time, less its value",
        "belief": "the subject's belief before answering, without noise",
    }
    for_checks, trials_per_row = (next(iter(BANDIT_DESIGNS)),), 15
    feedback, sequence, habits = ("payoff", "signal"), "round", ("stickiness",)

    def stimuli(self, table: pd.DataFrame) -> pd.DataFrame:
        ordered = table.sort_values("step", kind="stable")
        rounds = ordered.groupby(ROUND, sort=False).ngroup()
        learnt = _lessons(ordered).groupby(rounds).shift(fill_value=0.0).groupby(rounds).cumsum()
        stimuli = _opening(table)
        stimuli[_HISTORY] += learnt.reindex(table.index)
        return stimuli

    def answers(self, table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"response": "arm", "answer": table["arm"].dropna().astype(float)})

    def lessons(self, table: pd.DataFrame, stimuli: pd.DataFrame) -> pd.DataFrame:
        payoff, signal, arm, r, dt = _columns(table, "payoff", "signal", "arm", "r", "dt")
        seen = {"payoff": np.where(arm == 0, r * dt, payoff), "signal": signal + 0 * r}
        seen |= {f"{name}_lead": _lead(table, x) for name, x in seen.items()}
        found = pd.DataFrame(seen, table.index)
        return found.fillna(0.0).assign(has_signal=found["signal"].notna())

    def splits(self, table: pd.DataFrame) -> list[list[str]]:
        return [["bayes_belief"], ["r", "sigma"]]

    def derived(self, table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"bayes_belief": expit(self.stimuli(table)["log_odds"]).round(1)})

    def numbered(self, design: pd.DataFrame, number: pd.Series) -> pd.DataFrame:
        return super().numbered(design, number).assign(round=number.astype("str"))

    def preview(self, design: pd.DataFrame) -> pd.DataFrame:
        return design.assign(step=1)

    def planned(self, design: pd.DataFrame) -> pd.DataFrame:
        return _opening(design).assign(response="arm")

    def simulate(
        self, design: pd.DataFrame, answer: Answerer, rng: np.random.Generator
    ) -> pd.DataFrame:
        rounds = design.drop(columns="response").reset_index(drop=True)
        lengths = _draw_lengths(rounds, rng)
        good = rng.random(len(rounds)) < rounds["p0"]
        rounds["theta"] = rounds["theta_hi"].where(good, rounds["theta_lo"])
        stimuli = self.planned(rounds)
        played: list[pd.DataFrame] = []
        while len(rounds):
            rounds = rounds.assign(step=len(played) + 1)
            step = _play(rounds, answer(stimuli, rounds), rng)
            played.append(step)
            answer.learn(self.lessons(step, stimuli))
            stimuli[_HISTORY] += _lessons(step)
            has_quit = (step["arm"] == 0) & (step.get("quit_final", 0) == 1)
            going_on = (lengths[rounds.index] > len(played)) & ~has_quit
            rounds, stimuli = rounds[going_on], stimuli[going_on]
        table = pd.concat(played).sort_index(kind="stable", ignore_index=True)
        tidy = [name for name in COLUMNS if name in table]
        return table[[*tidy, *table.columns.drop(tidy)]]


def _opening(table: pd.DataFrame) -> pd.DataFrame:
    """Return the stimulus that each row's round opened with."""
    spread = table["theta_hi"] - table["theta_lo"]
    gamma = table["gamma"].fillna(np.inf) if "gamma" in table else np.inf
    break_even = cutoffs.myopic_cutoff(table["r"], table["theta_lo"], spread, 0)
    precision, given = 1 / (table["p0"] * (1 - table["p0"])), table.reindex(columns=list(COLUMNS))
    return pd.DataFrame(
        {
            "log_odds": logit(table["p0"]),
            "distrust": 0.0,
            "bonus": cutoffs.exploration_bonus(spread, table["sigma"], table["delta"], gamma),
            "break_even": break_even,
            "cost": cutoffs.ambiguity_cost(table["sigma"], table["delta"], 1) / spread,
            "opening_lead": table["p0"] - break_even,
            "lead_precision": precision,
            "lead_sum": precision * (table["p0"] - break_even),
            "share_left": 1.0 * given["n_steps"].notna(),
            IS_STICKY: given["quit_final"] != 1,
        }
    )


def _lessons(steps: pd.DataFrame) -> pd.DataFrame:
    """Return what each step adds to the history that later steps start from."""
    names = "theta_lo", "theta_hi", "dt", "delta", "arm", "payoff", "sigma", "signal", "gamma"
    low, high, dt, delta, arm, payoff, sigma, signal, gamma = _columns(steps, *names)
    risky = arm == 1
    from_payoff = beliefs.evidence(np.where(risky, payoff, np.nan), low, high, sigma, dt)
    from_signal = beliefs.evidence(signal, low, high, gamma, dt)
    weights = [(high - low) ** 2 * dt / noise**2 for noise in (sigma, gamma)]
    leads = [_lead(steps, x) for x in (np.where(risky, payoff, np.nan), signal)]
    weights = [np.where(np.isnan(x), 0, weight) for x, weight in zip(leads, weights, strict=True)]
    return pd.DataFrame(
        {
            "log_odds": np.nan_to_num(from_payoff) + np.nan_to_num(from_signal),
            "distrust": risky * beliefs.distrust_drift(high - low, delta, 1, dt),
            "lead_precision": sum(weights),
            "lead_sum": np.nansum(np.multiply(weights, leads), axis=0),
            "share_left": -np.nan_to_num(1 / _columns(steps, "n_steps")[0]),
        },
        index=steps.index,
    )


def _lead(steps: pd.DataFrame, paid: np.ndarray) -> np.ndarray:
    low, high, r, dt = _columns(steps, "theta_lo", "theta_hi", "r", "dt")
    return (paid / dt - r) / (high - low)


def _columns(table: pd.DataFrame, *names: str) -> list[Any]:
    """Return arrays, which are far quicker than Series in a loop over steps. Blanks are NaN."""
    return [table[k].to_numpy(float, na_value=np.nan) if k in table else np.nan for k in names]


def _draw_lengths(rounds: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Return the steps that each round lasts unless the subject quits."""
    ending = -np.expm1(-rounds["delta"] * rounds["dt"])
    fixed = rounds.reindex(columns=["n_steps"])["n_steps"]
    expected = fixed.fillna(1 / ending)
    if expected.max() > MAX_ROUND_LENGTH:
        raise InputError(
            f"A round of this design lasts {expected.max():,.0f} steps on average, and the limit "
            f"is {MAX_ROUND_LENGTH:,}. Raise delta or dt, or set a shorter n_steps."
        )
    if expected.sum() > MAX_TRIALS:
        raise InputError(
            f"These rounds would last about {expected.sum():,.0f} steps in all, and the limit is "
            f"{MAX_TRIALS:,}. Ask for fewer subjects."
        )
    return np.where(fixed.isna(), rng.geometric(ending), fixed)


def _play(rounds: pd.DataFrame, arm: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Return one step of each round, with what the chosen arm paid and the expert said."""
    theta, dt, r, sigma, gamma = _columns(rounds, "theta", "dt", "r", "sigma", "gamma")

    def observe(noise: np.ndarray) -> np.ndarray:
        return theta * dt + noise * np.sqrt(dt) * rng.standard_normal(len(rounds))

    step = rounds.assign(arm=arm, payoff=np.where(arm == 1, observe(sigma), r * dt))
    return step.assign(signal=observe(gamma)) if "gamma" in rounds else step


TASK = BanditTask()
