"""Write the simulated example files in data/: one small study, saved in each shape labs use.

Run from the root of the checkout: uv run python tools/make_example_data.py
"""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import savemat
from scipy.special import expit

DATA = Path(__file__).parent.parent / "data"
SUBJECTS = ["01", "02", "03", "04", "05", "06"]
PRIZES = [5, 8, 12, 25]
SURE = 5
# The chance of the prize and the width of the mask, in percent.
BAGS = [(25, 0), (50, 0), (75, 0), (50, 24), (50, 50), (50, 74)]


def simulate_choices(rng: np.random.Generator) -> pd.DataFrame:
    """Max-min subjects choose between each lottery and a sure amount, and miss a few trials."""
    design = itertools.product(SUBJECTS, BAGS, PRIZES)
    trials = pd.DataFrame(
        [(subject, *bag, prize) for subject, bag, prize in design],
        columns=["subject", "percent", "cover", "prize"],
    )
    aversion = np.repeat(rng.normal(0.5, 0.3, len(SUBJECTS)), len(BAGS) * len(PRIZES))
    chance = (trials["percent"] - aversion * trials["cover"] / 2) / 100
    gambles = rng.random(len(trials)) < expit(0.9 * (chance * trials["prize"] - SURE))
    return trials.assign(
        p=trials["percent"] / 100,
        ambiguity=trials["cover"] / 100,
        choice=pd.Series(gambles, dtype="Int64").mask(rng.random(len(trials)) < 0.03),
        on_left=rng.integers(0, 2, len(trials)),
        rt=rng.uniform(0.5, 3, len(trials)).round(2),
    )


def write_long(trials: pd.DataFrame) -> None:
    tidy = trials.assign(ref_prize=SURE)
    tidy = tidy[["subject", "p", "ambiguity", "prize", "ref_prize", "choice"]]
    tidy.to_csv(DATA / "tidy.csv", index=False)
    tidy.to_parquet(DATA / "tidy.parquet")
    workbook = pd.DataFrame(
        {
            "Participant": trials["subject"],
            "Chance": [
                f"{percent - cover // 2}-{percent + cover // 2}%" if cover else f"{percent}%"
                for percent, cover in zip(trials["percent"], trials["cover"], strict=True)
            ],
            "Amount": trials["prize"],
            "Decision": trials["choice"].map({1: "lottery", 0: "sure"}).fillna("too slow"),
        }
    )
    with pd.ExcelWriter(DATA / "workbook.xlsx") as writer:
        workbook.to_excel(writer, sheet_name="Trials", index=False, startrow=2)
        writer.sheets["Trials"]["A1"] = "Simulated lottery study"


def write_wide(trials: pd.DataFrame) -> None:
    """A survey export: one row per person, and the questions' text under the header."""
    kind = np.where(
        trials["cover"] > 0,
        "amb_" + trials["cover"].astype(str),
        "risk_" + trials["percent"].astype(str),
    )
    named = trials.assign(
        question=kind + "_" + trials["prize"].astype(str), answer=2 - trials["choice"]
    )
    wide = named.pivot(index="subject", columns="question", values="answer")
    wide = wide[named["question"].unique()].rename_axis("ResponseId").reset_index()
    text = pd.DataFrame([["Response ID"] + ["Lottery (1) or sure (2)?"] * (wide.shape[1] - 1)])
    pd.concat([text.set_axis(wide.columns, axis=1), wide]).to_csv(DATA / "survey.csv", index=False)


def write_matlab(trials: pd.DataFrame) -> None:
    """One struct per person. The answer is the button, and 0 is no press."""
    (DATA / "matlab").mkdir(exist_ok=True)
    for position, (subject, own) in enumerate(trials.groupby("subject")):
        ref_side = 1 + position % 2
        struct = {
            "refSide": ref_side,
            "probs": own["p"].to_numpy(),
            "ambigs": own["ambiguity"].to_numpy(),
            "vals": own["prize"].to_numpy(),
            "choice": own["choice"].map({0: ref_side, 1: 3 - ref_side}).fillna(0).to_numpy(),
        }
        savemat(DATA / "matlab" / f"session_{subject}.mat", {"Data": struct})


def write_bids(trials: pd.DataFrame, rng: np.random.Generator) -> None:
    """A risk task and an ambiguity task, which log a time-out as a press of f after 4 s."""
    pressed_left = trials["choice"].eq(trials["on_left"]).fillna(True).astype(bool)
    logged = trials.assign(
        key=np.where(pressed_left, "f", "j"), rt=trials["rt"].mask(trials["choice"].isna(), 4)
    )
    for subject, own in logged.groupby("subject"):
        folder = DATA / "bids" / f"sub-{subject}" / "beh"
        folder.mkdir(parents=True, exist_ok=True)
        for task, masked, level in (("risk", False, "percent"), ("ambiguity", True, "cover")):
            rows = own.loc[(own["cover"] > 0) == masked, [level, "prize", "on_left", "key", "rt"]]
            rows.to_csv(folder / f"sub-{subject}_task-{task}_beh.tsv", sep="\t", index=False)
    people = {
        "participant_id": [f"sub-{subject}" for subject in SUBJECTS],
        "group": ["patient", "control"] * (len(SUBJECTS) // 2),
        "age": rng.integers(20, 60, len(SUBJECTS)),
    }
    pd.DataFrame(people).to_csv(DATA / "bids" / "participants.tsv", sep="\t", index=False)
    description = {"Name": "Simulated lottery study", "BIDSVersion": "1.10.0"}
    (DATA / "bids" / "dataset_description.json").write_text(json.dumps(description) + "\n")


def write_for_built_in_layouts(trials: pd.DataFrame, rng: np.random.Generator) -> None:
    """A 50% chance of twice the sure amount is worth the same to these risk-neutral subjects."""
    common = trials.assign(fixed=2 * SURE)[
        ["subject", "p", "ambiguity", "prize", "fixed", "choice"]
    ]
    hbayesdm = ["subjID", "prob", "ambig", "reward_var", "reward_fix", "choice"]
    common.to_csv(DATA / "hbayesdm.txt", sep="\t", header=hbayesdm, index=False, na_rep="NA")
    adopy = ["subject", "p_var", "a_var", "r_var", "r_fix", "choice"]
    common.to_csv(DATA / "adopy.csv", header=adopy, index=False)
    masks = [(0, 1), (0, 0.4), (0.2, 0.8), (0.6, 1)]
    rows = [
        (subject, urn, low, high, round(low + share * (high - low) + rng.normal(0, 0.03), 3))
        for subject in range(len(SUBJECTS))
        for urn, share in enumerate([0.4, 0.6])
        for low, high in masks
    ]
    published = pd.DataFrame(rows, columns=["sub_idx", "mix_idx", "x_min", "x_max", "CEs"])
    published.to_csv(DATA / "published.csv", index=False)


def write_drug_trial(rng: np.random.Generator) -> None:
    """Another study, as a survey exports it. A drug raises the aversion of patients alone."""
    n, columns = 42, {}
    is_patient, own = np.arange(n) % 2, rng.normal(0.3, 0.3, n)
    rho = np.exp(rng.normal(-0.2, 0.2, n))
    for treatment in ("placebo", "drug"):
        shift = 0.6 * is_patient * (treatment == "drug")
        aversion = np.tanh(own + shift + rng.normal(0, 0.1, n))
        for (percent, cover), prize in itertools.product(BAGS, [6, 8, 12, 18, 25, 50]):
            lead = (percent - aversion * cover / 2) / 100 - (SURE / prize) ** rho
            odds = f"amb_{cover}" if cover else f"risk_{percent}"
            answers = np.where(rng.random(n) < expit(15 * lead), "Lottery", "Sure $5")
            columns[f"{treatment}_{odds}_{prize}"] = np.where(rng.random(n) < 0.01, "", answers)
    about = {
        "Status": ["Survey Preview"] * 2 + ["IP Address"] * (n - 2),
        "ResponseId": [f"R_{number:03}" for number in range(n)],
        "group": np.take(["control", "patient"], is_patient),
    }
    questions = ["Response Type", "Response ID", "Group", *["Which would you take?"] * len(columns)]
    table = pd.DataFrame(about | columns)
    pd.concat([pd.DataFrame([questions], columns=table.columns), table]).to_csv(
        DATA / "drug-trial.csv", index=False
    )


def main() -> None:
    rng = np.random.default_rng(1)
    trials = simulate_choices(rng)
    write_long(trials)
    write_wide(trials)
    write_matlab(trials)
    write_bids(trials, rng)
    write_for_built_in_layouts(trials, rng)
    write_drug_trial(np.random.default_rng(1))


if __name__ == "__main__":
    main()
