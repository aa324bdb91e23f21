import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import markdown
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

import ambiguity_fit as af
from ambiguity_fit.agents.registry import all_agents
from ambiguity_fit.cli.main import main
from ambiguity_fit.reporting.paper.formats import PaperTable, as_html, as_latex, as_markdown
from ambiguity_fit.reporting.paper.references import SOURCES, as_bibtex
from ambiguity_fit.reporting.paper.rounding import decimals_for, interval, number, probability

STORED = Path(__file__).parents[1] / "stored"
MINUS = "\N{MINUS SIGN}"
ODD = [
    *("[1]", "*a*", "_b_ c__d__", "a|b", "<b>x</b>", "&amp;", "[a](b)", "`c`", "$x^2$", "~~s~~"),
    *(r"\input{x}\\", "50% #1", "a--b", "Zoë", "007", "{", "two\nlines"),
]
ODD_TABLE = PaperTable("A <i>*title*</i>", {"Name": ODD}, {"N": ["< 1"] * len(ODD)}, "R&D_1 %")


def cells(page):
    rows = BeautifulSoup(page, "html.parser").find_all("tr")
    return [[cell.get_text() for cell in row.find_all(["th", "td"])] for row in rows]


@pytest.mark.parametrize(
    "render",
    [
        as_html,
        lambda table: markdown.markdown(as_markdown(table), extensions=["tables"]),
        lambda table: MarkdownIt().enable(["table", "strikethrough"]).render(as_markdown(table)),
    ],
)
def test_users_text_stays_text(render):
    page = render(ODD_TABLE)
    assert cells(page)[1:] == [[text.replace("\n", " "), "< 1"] for text in ODD]
    assert ODD_TABLE.title in BeautifulSoup(page, "html.parser").get_text()


def test_latex_is_escaped():
    latex = as_latex(ODD_TABLE)
    assert r"\textbackslash{}input\{x\}\textbackslash{}\textbackslash{} & \textless{} 1 \\" in latex
    assert all(text in latex for text in ("\n{[}1{]} &", r"50\% \#1", "a-{}-b", r"R\&D\_1 \%"))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_and_bibtex_compile(tmp_path):
    long = replace(ODD_TABLE, words={"Name": ODD * 5}, numbers={})
    tables = [
        as_latex(ODD_TABLE),
        as_latex(long),
        af.table(STORED / "format-1-comparison", None, "latex"),
    ]
    tables += [
        af.table(STORED / "format-1-groups.nc", k, "latex")
        for k in ("estimates", "effects", "priors")
    ]
    references = SOURCES | {"Odd": r"Notes } on 50% of \x"}
    for agent in all_agents().values():
        references |= agent.references
    (tmp_path / "paper.bib").write_text(as_bibtex(references), "utf-8")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,array,longtable}\begin{document}"
        + "\n".join(tables)
        + r"\nocite{*}\bibliographystyle{apalike}\bibliography{paper}\end{document}",
        "utf-8",
    )
    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode"]
    for command in (latex, ["bibtex"], latex):
        done = subprocess.run([*command, "paper"], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stdout.decode(errors="replace")
    assert (tmp_path / "paper.bbl").read_text("utf-8").count(r"\bibitem") == len(references)


@pytest.mark.parametrize(
    ("lower", "upper", "reference", "expected"),
    [
        (0.2612, 0.7649, None, "[0.26, 0.76]"),
        (-8.44, 0.512, 0, f"[{MINUS}8.4, 0.5]"),
        (150.2, 2890.7, None, "[150, 2891]"),
        (1.234e-5, 5.678e-5, None, "[0.000012, 0.000057]"),
        (0.0012, 0.451, 0, "[0.001, 0.451]"),
        (0.31, 0.998, 1, "[0.310, 0.998]"),
        (-1e-9, 0.451, 0, f"[{MINUS}0.0000, 0.4510]"),
        (2.0, 2.0, None, "[2.00, 2.00]"),
    ],
)
def test_rounding_follows_the_interval_and_keeps_its_side(lower, upper, reference, expected):
    assert interval(lower, upper, decimals_for(lower, upper, reference)) == expected


def test_no_certainty_and_no_negative_zero_is_printed():
    shown = [probability(p) for p in (0, 0.0251, 0.5, 0.9746, 1)]
    assert shown == ["< 0.001", "0.025", "0.50", "0.975", "> 0.999"]
    assert number(-0.001, 2) == "0.00"


@pytest.mark.parametrize("which", ["estimates", "effects"])
def test_a_table_holds_the_fit_s_numbers(which, clinic_fit):
    rows = clinic_fit.group() if which == "estimates" else clinic_fit.effects()
    header, *body = cells(af.table(clinic_fit, which, "html"))
    at = header.index("Median")
    for shown, (_, row) in zip(body, rows.iterrows(), strict=True):
        text = " ".join(shown[at : at + 2]).replace(MINUS, "-")
        values = [float(value) for value in re.findall(r"-?[\d.]+", text)]
        exact = list(row[["median", "lower", "upper"]])
        assert values == pytest.approx(exact, abs=(row["upper"] - row["lower"]) / 20)
        assert row["parameter"].startswith(shown[0].partition(",")[0])
        assert ("\N{DAGGER}" in text) != row["determined"]


def test_doubts_reach_the_table(standard_fit):
    group = standard_fit.group().assign(determined=lambda rows: rows["parameter"] != "phi")
    fit = replace(
        standard_fit,
        checks=replace(standard_fit.checks, converged=False, describes_data=False),
        _summaries=replace(standard_fit._summaries, group=group),
    )
    text = af.table(fit, parameters="phi")
    assert text.startswith("**NOT CONVERGED") and "misses the data" in text
    assert text.count("\N{DAGGER}") == 2 and "phi, spread" in text and "belief" not in text


def test_the_commands_write_what_python_returns(tmp_path, capsys):
    fit, out = str(STORED / "format-1-groups.nc"), tmp_path / "effects.tex"
    assert main(["table", fit, "effects", "--out", str(out)]) == 0
    assert out.read_text("utf-8") == af.table(fit, "effects", "latex")
    assert main(["methods", fit, "--bibtex"]) == 0
    assert capsys.readouterr().out == af.bibtex(fit)
    assert main(["table", str(STORED / "format-1-comparison")]) == 0
    assert re.search(rf"levy-exp +\| 107.0 .* \[{MINUS}10.2, 6.0\]", capsys.readouterr().out)
    for wrong in (["efects"], ["--out", "table.docx"], ["--parameter", "nothing"]):
        assert main(["table", fit, *wrong]) == 2
    assert "Did you mean 'effects'" in capsys.readouterr().err


def test_the_methods_tell_of_the_formula_and_list_just_what_they_cite(clinic_fit):
    fit = replace(clinic_fit, checks=replace(clinic_fit.checks, converged=True))
    paragraph, references = af.methods(fit)
    assert "We left out 3 missed trials" in paragraph and "to the power rho" in paragraph
    assert "on group and visit, and let the effect of visit vary" in paragraph
    assert "own aversion, rho and sensitivity" in paragraph and "~" not in paragraph
    cited = re.findall(r"([\w-]+)(?: et al\.| & \w+)?, (\d{4})", paragraph)
    assert sorted(cited) == [re.match(r"([\w-]+),.*?\((\d{4})", k).groups() for k in references]
    assert "mu ~ Normal(-1, 1)" in af.table(fit, "priors")


@pytest.mark.parametrize("agent", all_agents().values(), ids=all_agents())
def test_every_built_in_agent_has_prose_and_whole_references(agent):
    assert agent.in_prose and all(citation in agent.in_prose for citation in agent.references)
    assert "note =" not in as_bibtex(SOURCES | dict(agent.references))


def test_bibtex_has_each_field():
    text = (
        "Ünal, A. B., & van der Berg, C.-D. (2020). Who bets? Risk & reward. Mind, Brain, and "
        "Chance, 12(3), 45-67. https://doi.org/10.1000/a_b"
    )
    assert as_bibtex(
        {"Ünal & van der Berg, 2020": text, "Lab notes": "Our notes."}
    ).splitlines() == [
        "@article{unal2020,",
        "  author = {Ünal, A. B. and van der Berg, C.-D.},",
        "  year = {2020},",
        r"  title = {{Who bets? Risk \& reward}},",
        "  journal = {Mind, Brain, and Chance},",
        *("  volume = {12},", "  number = {3},", "  pages = {45--67},", "  doi = {10.1000/a_b},"),
        *("}", "", "@misc{labnotes,", "  key = {Lab notes},", "  note = {Our notes.},", "}"),
    ]


def test_correlations_and_types_have_tables(standard_fit, tmp_path):
    shares = pd.DataFrame({"model": ["a"], "median": [0.312], "lower": [0.104], "upper": [0.556]})
    pairs = shares.assign(first="phi", second="<age>", p_positive=0.9981, determined=True)
    fit = replace(standard_fit, _summaries=replace(standard_fit._summaries, correlations=pairs))
    shown = cells(af.table(fit, "correlations", "html"))[1]
    assert shown == ["phi", "<age>", "0.31", "[0.10, 0.56]", "0.998"]
    af.Types(shares, pd.DataFrame(), pd.DataFrame(), True, [], 1, {}, []).save(tmp_path)
    assert cells(af.table(tmp_path, format="html"))[1] == ["a", "0.31", "[0.10, 0.56]"]
