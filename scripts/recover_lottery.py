"""A complete recovery study of masked lotteries. Copy it, with study_options.py, and edit it.

uv run python scripts/recover_lottery.py --out results/lottery
"""

from study_options import study_options

import ambiguity_fit as af

MODEL = "reu"  # or a Model file
DESIGN = "both-colours"  # or a CSV file of your trials, or a saved fit
SUBJECTS = 30
TRUTH: dict[str, str | float] = {"phi": "Normal(0.6, 0.8)", "noise": 0.03}

if __name__ == "__main__":  # workers import this file, and must not start studies of their own
    options = study_options(__doc__)
    print(af.check_design(DESIGN, MODEL, SUBJECTS, truth=TRUTH), end="\n\n")
    recovery = af.recover(MODEL, DESIGN, SUBJECTS, truth=TRUTH, **options)
    print(recovery, recovery.tradeoffs.to_string(index=False), sep="\n\n")
    af.report(recovery, options["out"] / "report.html")
