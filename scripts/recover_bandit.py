"""A complete recovery study of the bandit task. Copy it, with study_options.py, and edit it.

uv run python scripts/recover_bandit.py --out results/bandit
"""

from study_options import study_options

import ambiguity_fit as af

MODEL = "robust-bandit"  # or a Model file
DESIGN = "bandit"  # or a CSV file of your rounds, or a saved fit
SUBJECTS = 30
TRUTH = {"alpha": "LogNormal(-0.92, 0.7)", "sensitivity": "LogNormal(3, 0.3)"}

if __name__ == "__main__":  # workers import this file, and must not start studies of their own
    options = study_options(__doc__)
    print(af.check_design(DESIGN, MODEL, SUBJECTS, truth=TRUTH), end="\n\n")
    recovery = af.recover(MODEL, DESIGN, SUBJECTS, truth=TRUTH, **options)
    print(recovery, recovery.tradeoffs.to_string(index=False), sep="\n\n")
    af.report(recovery, options["out"] / "report.html")
