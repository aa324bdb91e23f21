"""Every refusal that advises an option is provoked, and each way out that it names is taken."""

import ast
import functools
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main

PACKAGE, TESTS = Path(af.__file__).parent, Path(__file__).parents[1]
# These only say which options go together, or make remarks on results.
NO_ADVICE = re.compile(
    r"cli/|lottery/experiment/|results/checks/|tasks/starter/|lottery/lists|studies/cluster"
    r"|analysis/(comparison|people/mixing)|tables/advice"
)
# Dropping an option needs no test, test_own_agents.py tries --agent, and the rest are patterns, or
# only for Python's write_events.
NO_WAY_OUT = re.compile(r"without --quick|--agent FILE|\\w|Name yours when you fit")
BETS = {"subject": "a", "p": 0.5, "ambiguity": [0, 0.5], "prize": [9, 20], "ref_prize": 5}
CHOICES = BETS | {"choice": [0, 1]}
PRICES = BETS | {"ref_prize": None, "ce": [4, 8]}
RICH = {"subject": "a", "outcome_1": [9, 20], "outcome_2": 1, "ref_prize": 5, "choice": [0, 1]}
STEPS = {"subject": "a", "round": 1, "step": [1, 2], "arm": [0, 1], "payoff": [0.02, 0.1]}
STEPS |= {"r": 0.2, "theta_lo": 0, "theta_hi": 1, "sigma": 0.4, "p0": 0.5, "delta": 0.9, "dt": 0.1}
REPORTS = {"subject": "a", "prior": 0.5, "k": [1, 0], "n": 1, "report": [0.7, 0.3]}
LISTS = pd.DataFrame({"subject": list("abcdef"), "price": range(4, 10)}).merge(
    pd.DataFrame({"p": [0.25, 0.5, 0.75]}).merge(
        pd.Series(range(2, 14), name="ref_prize"), "cross"
    ),
    "cross",
)
LISTS = LISTS.assign(prize=20, choice=(LISTS["ref_prize"] < LISTS.pop("price")).astype(int))
PEOPLE = pd.DataFrame({"subject": list("abcdef"), "mood": [1, 2, 3, 5, 4, None]})
STUDY = PEOPLE.merge(pd.DataFrame(CHOICES).drop(columns="subject"), "cross")
EVENTS = pd.DataFrame({"event": ["a", "b", "c", "a+b", "a+c", "b+c"], "matching_p": 0.4})
EVENTS = pd.concat(
    [
        EVENTS.assign(urn="x"),
        EVENTS.assign(urn="y", event=EVENTS["event"].str.translate(str.maketrans("abc", "def"))),
    ]
)
SHORT = "--seed 1 --draws 10 --tune 20 --chains 2"
FIT = f"fit a.csv --model maxmin {SHORT} --out out"
POWER = f"power --model maxmin --design narrow-masks --subjects 4 --replicates 1 --cores 1 {SHORT}"
QUICK = "power --quick --subjects 40 --effect 0.5"


def renamed(table, **names):
    return {names.get(name, name): cells for name, cells in table.items()}


# The table, and each way out.
OF_TIDY = [
    (renamed(CHOICES, subject="sub"), ["--column subject=sub"]),
    (
        renamed(CHOICES, subject="who"),
        ["--column subject=who", "--set subject=a", "--column subject=@file"],
    ),
    (renamed(CHOICES, choice="took"), ["--column choice=took"]),
    (CHOICES | {"ref_prize": None}, ["--set ref_prize=5", "--set ref_prize=5 --set ref_p=0.5"]),
    (
        renamed(CHOICES, ambiguity="mask width"),
        ['--column "ambiguity=mask width"', "--ignore 'mask width'"],
    ),
    (
        renamed(CHOICES, ambiguity="x") | {"kind": ["risk", "ambiguous"]},
        ["--column ambiguity=x", "--set ambiguity=0"],
    ),
    (CHOICES | {"Prize": [8, 21], "x": [9, 20]}, ["--column prize=Prize"]),
    (
        CHOICES | {"p_low": 0.1, "p_high": 0.2},
        ["--ignore p_low --ignore p_high", "--ignore p --ignore ambiguity"],
    ),
    (CHOICES | {"ce": 5}, ["--ignore ce", "--ignore choice"]),
    (CHOICES | {"ref_ambiguity": 0.5}, ["--ignore ref_ambiguity"]),
    (CHOICES | {"ref_source": "x", "kind": "y"}, ["--column source=kind", "--set source=y"]),
    (CHOICES | {"n_draws": 3, "hits": 0}, ["--column draws=n_draws", "--ignore n_draws"]),
    (CHOICES | {"draws": 3}, ["--ignore draws", "--set hits=1"]),
    (CHOICES | {"ref_draws": 3}, ["--ignore ref_draws"]),
    (CHOICES | {"adaptive_candidates": "v1:x"}, ["--ignore adaptive_candidates"]),
    (
        CHOICES | {"prize": ["relief", "cure"], "ref_prize": "relief", "other": "none"},
        ["--outcomes 'none < relief < cure'"],
    ),
    (PRICES | {"ce": [0.4, 0.3]}, ["--column matching_p=ce"]),
    (PRICES | {"ce_low": 1, "ce_high": 2}, ["--ignore ce", "--ignore ce_low --ignore ce_high"]),
    (RICH | {"chance_1": 0.5, "chance_2": 0.5, "outcome_13": 1}, ["--ignore outcome_13"]),
    (
        RICH | {"p1": 0.5, "p2": 0.5},
        ["--column chance_1=p1 --column chance_2=p2", "--ignore p1 --ignore p2"],
    ),
    (PRICES | {"rounding": 99}, ["--ignore rounding"]),
    (LISTS.sample(frac=1, random_state=1), ["--set in_list=1", "--set in_list=0"]),
    (STEPS | {"dt": None}, ["--set dt=1"]),
    (STEPS | {"quit_final": 1}, ["--set quit_final=0"]),
    (REPORTS | {"precision": 0.7, "high_if_1": 0.8, "high_if_0": 0.2}, ["--ignore precision"]),
    (
        {
            "subjID": "a",
            "prob": 0.5,
            "ambig": [0, 0.5],
            "reward_var": [9, 20],
            "reward_fix": 5,
            "choice": [0, 1],
        },
        ["--layout hbayesdm"],
    ),
]
# The table, the command that is refused, and each way out: more options, or other commands.
CASES = [
    *((table, "tidy a.csv", ways) for table, ways in OF_TIDY),
    (CHOICES, "tidy a.csv b/a.csv", ["--column run=@run"]),
    (CHOICES, "tidy a.xlsx", ["--sheet one", "--sheet '*' --column run=@run"]),
    (
        CHOICES | {"other": 1},
        "tidy a.csv --column ref_prize=other",
        ["--column other=other", "--ignore other"],
    ),
    (
        renamed(STUDY, subject="id"),
        "tidy a.csv --column subject=@file",
        ["tidy a.csv --column subject=id", "--ignore id"],
    ),
    (EVENTS.assign(subject="a", p_low=0, p_high=1), "indices a.csv", ["--by urn"]),
    (
        renamed(EVENTS.assign(subject="a", p_low=0, p_high=1).query("urn == 'x'"), event="bet")
        | {"p_low": 0.5, "p_high": 0.5},
        "indices a.csv",
        ["--event bet"],
    ),
    (CHOICES | {"feedback_block": 1, "trial": [2, 1]}, FIT, ["--ignore trial"]),
    (STUDY, "figure made choices --overlay --out a.svg", ["--by subject"]),
    (
        STUDY,
        "figure made scatter --out a.svg",
        [f"{FIT} --correlate aversion --correlate mood; figure out scatter --out a.svg"],
    ),
    (CHOICES, "simulate --seed 1 --subjects 2 --out b", ["--overwrite"]),
    (
        CHOICES,
        "design optimise a.csv --model maxmin --trials 2 --out a.csv",
        ["design optimise a.csv --model maxmin --trials 2 --out c.csv"],
    ),
    (STUDY, f"{FIT} --formula aversion~mood", ["--drop-missing"]),
    (STUDY, f"{FIT} --formula aversion~age", ["--participants people.csv"]),
    (STUDY, "check made --by mood", [f"{FIT} --carry mood; check out --by mood"]),
    (
        STUDY,
        "figure made choices --by mood --out a.svg",
        [f"{FIT} --drop-missing --carry mood; figure out choices --by mood --out a.svg"],
    ),
    (
        STUDY,
        "table made correlations",
        [f"{FIT} --correlate aversion --correlate mood; table out correlations"],
    ),
    (STUDY, "check made --agent absent.py", ["check made"]),
    (STUDY, f"design check {TESTS}/stored/format-1-groups.nc --truth rho=1", ["--model maxmin"]),
    (
        STUDY,
        f"{POWER} --question averse --truth 'aversion=Uniform(0.2, 0.4)' --out p",
        [f"{POWER} --question averse --truth 'aversion=Normal(0.3, 0.2)' --out p"],
    ),
    (
        STUDY,
        f"{QUICK} --model maxmin --question change",
        [f"{POWER} --question change --effect 1 --out p"],
    ),
    (
        STUDY,
        f"{QUICK} --model maxmin --truth 'aversion=Normal(3, 0.1)'",
        [f"{QUICK} --model maxmin --truth 'aversion=Normal(0.3, 0.1)'"],
    ),
    (
        STUDY,
        f"{POWER} --effect 1 --truth aversion=0.3 --out p",
        [f"{POWER} --effect 1 --truth 'aversion=Normal(0.3, 0.2)' --out p"],
    ),
    (
        STUDY,
        f"{POWER} --question averse --parameter noise --truth 'noise=LogNormal(-3, 0.3)' --out p",
        ["--neutral 0.05"],
    ),
    (
        STUDY,
        f"{QUICK} --model minimax",
        [f"power --model minimax --subjects 4 --effect 1 --replicates 1 --cores 1 {SHORT} --out p"],
    ),
]


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(table):
        table = pd.DataFrame({k: cells for k, cells in table.items() if cells is not None})
        Path("b").mkdir(exist_ok=True)
        for name in ("a.csv", "b/a.csv", "b/trials.csv"):
            table.to_csv(name, index=False)
        with pd.ExcelWriter("a.xlsx") as book:
            for name in ("one", "two"):
                table.to_excel(book, sheet_name=name, index=False)
        PEOPLE.assign(age=[20, 30, 25, 40, 33, 28]).drop(columns="mood").to_csv(
            "people.csv", index=False
        )
        if not Path("made").exists():
            made.save("made/fit.nc")

    made = fit_of_study()
    return write


@functools.cache
def fit_of_study():
    return af.fit(STUDY, "maxmin", seed=1, draws=10, tune=20, chains=2, quiet=True)


def refusal(line, capsys):
    capsys.readouterr()
    assert main(shlex.split(line)) == 2, line
    return capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(("table", "line", "ways"), CASES, ids=[case[2][0] for case in CASES])
def test_the_advice_works(table, line, ways, prepare, capsys):
    prepare(table)
    said = refusal(line, capsys)
    for way in ways:
        new = set(re.findall(r"--[a-z-]+", way)) - set(re.findall(r"--[a-z-]+", line))
        assert not new or any(option in said for option in new) or "without --quick" in said
        for command in [f"{line} {way}"] if way.startswith("--") else way.split(";"):
            assert main(shlex.split(command)) in (0, 3), capsys.readouterr().err


def advice_in(path):
    tree = ast.parse(path.read_text("utf-8"))
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if (
            is_text
            and node not in docstrings
            and re.search(r"(?<![\w-])--[a-z]+\b(?!:)", node.value)
        ):
            yield node.value


@pytest.mark.slow
def test_no_advice_goes_untried(prepare, capsys):
    said = ""
    for table, line, _ in CASES:
        prepare(table)
        said += refusal(line, capsys)
    paths = (
        p for p in PACKAGE.rglob("*.py") if not NO_ADVICE.match(p.relative_to(PACKAGE).as_posix())
    )
    untried = [text for path in paths for text in advice_in(path) if text not in said]
    assert [text for text in untried if not NO_WAY_OUT.search(text)] == []


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        (renamed(BETS, ambiguity="ambig"), "rename it ambiguity. If not, delete or rename"),
        (CHOICES | {"ref_prize": None}, "add a column ref_prize that holds 5;"),
    ],
)
def test_a_trial_list_is_advised_to_change_its_file(table, advice):
    with pytest.raises(af.InputError, match=advice):
        af.simulate("maxmin", pd.DataFrame({k: x for k, x in table.items() if x}), seed=1)
