"""The page of a comparison."""

from ambiguity_fit.analysis.comparison import Comparison
from ambiguity_fit.reporting.check_plots import plot_comparison, plot_comparison_subjects
from ambiguity_fit.reporting.finding import Verdict
from ambiguity_fit.reporting.page import Page, Picture, Section, Table


def comparison_page(comparison: Comparison) -> Page:
    tone = "good" if comparison.winner else "warn" if comparison.table["converged"].all() else "bad"
    left_out = comparison.leave_out
    ranking = Section(
        "The ranking",
        [
            f"elpd_loo says how well a model predicts a {left_out} that it was not fitted to, "
            f"summed over {left_out}s. Higher is better. Intervals are 95%, with subjects as the "
            "unit."
        ],
        pictures=[Picture(plot_comparison(comparison), "How far each model is behind the best.")],
        tables=[Table(comparison.table)],
    )
    caption = "Above 0, a model suits that subject better than the overall best does."
    subjects = Section(
        "Subject by subject",
        pictures=[Picture(plot_comparison_subjects(comparison), caption)],
        tables=[Table(comparison.subjects, "Every subject's scores")],
    )
    verdict = Verdict(tone, comparison.messages[0], comparison.messages[1:])
    return Page(f"Comparison of {len(comparison.table)} models", verdict, [], [ranking, subjects])
