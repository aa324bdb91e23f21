"""Recovery from 30 people on each task's default design, and on the less usual lottery models."""

import ambiguity_fit as af
from scripts.study_options import study_options

CASES = {
    "lottery": (af.Model("reu"), None),
    "bandit": (af.Model("robust-bandit"), None),
    "inference": (af.Model("minimax"), None),
    "draws": (af.Model("reu"), "draws"),
    "two-masks": (af.Model("maxmin"), "two-masks"),
    "ratio": (af.Model("maxmin", options={"choice_rule": "ratio"}), "levy"),
    "cra-exp": (af.Model.load("cra-exp"), "levy"),
}

if __name__ == "__main__":
    options = study_options(__doc__, replicates=40, cases=list(CASES))
    folder = options.pop("out")
    for name in options.pop("cases"):
        print(
            f"{name}:\n{af.recover(*CASES[name], 30, out=folder / name, **options)}\n", flush=True
        )
