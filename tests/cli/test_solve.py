import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from ambiguity_fit.cli.main import main

INPUTS = ("r", "theta_lo", "theta_hi", "sigma", "delta", "alpha", "gamma")


def reference(name):
    text = (Path(__file__).parents[1] / "reference" / f"{name}.csv").read_text()
    return list(csv.DictReader(text.splitlines()))


def options(row, names):
    return [word for name in names for word in (f"--{name.replace('_', '-')}", row[name])]


@pytest.fixture
def solved(capsys):
    def run(*arguments):
        assert main(["solve", *arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return run


@pytest.mark.parametrize("row", reference("bandit"), ids=lambda row: row["case"])
def test_every_reference_bandit(row, solved):
    found = solved("bandit", *options(row, INPUTS))
    for name in row.keys() - {"case"}:  # the file has ten digits
        assert float(found[name]) == pytest.approx(float(row[name]), rel=1e-9, abs=1e-12), name


@pytest.mark.parametrize("row", reference("minimax"), ids=lambda row: "-".join([*row.values()][:4]))
def test_every_reference_game(row, solved):
    extra = {
        "state": ["prior", "low", "high"],
        "limit": ["prior"],
        "lottery": ["game", "low", "high"],
    }
    found = solved("minimax", *options(row, ["n", "loss", *extra[row["game"]]]))
    assert found.keys() == {*row, "gap"}
    assert (found["game"], found["loss"]) == (row["game"], row["loss"])
    assert found["prior"] == (float(row["prior"]) if row["prior"] else None)
    assert found["value"] == pytest.approx(float(row["value"]), abs=1e-8)
    assert 0 < found["gap"] < 1e-10

    def numbers(name):
        return [float(word) for word in row[name].split(";")]

    for name in ("n", "low", "high"):
        assert float(found[name]) == float(row[name])
    for name in ("support", "weights"):
        assert found[name] == pytest.approx(numbers(name), abs=1e-6)
    rule = dict(zip(found["at"], found["rule"], strict=True))
    assert [rule[at] for at in numbers("at")] == pytest.approx(numbers("rule"), abs=1e-6)


def test_a_true_precision_adds_its_figures(solved):
    found = solved("minimax", "--n", "1", "--true-precision", "1")
    assert found["price_of_robustness"] == pytest.approx(1 / 16)
    assert (found["under_inference"], found["over_inference"]) == pytest.approx((1, 0))
    assert found["log_oracle_error"] == "-inf"


@pytest.mark.parametrize(
    ("command", "phrases"),
    [
        ("bandit --gamma 0.3", ["0.32121565", "0.63514728", "at belief 0.4738"]),
        ("bandit --alpha 0.05 --gamma 1", ["Never play"]),
        ("bandit --r -3", ["Always play"]),
        ("minimax --n inf", ["0.79934965", "0.47556642", "Duality gap", "0.6815746"]),
        ("minimax --n 100 --true-precision 0.6", ["in part", "under-inference  0.9896"]),
        ("minimax --game lottery --n 0 --low 0.2 --high 0.6", ["regret  0.04\n", "0.4\n"]),
    ],
)
def test_the_text_gives_the_answer(command, phrases, capsys):
    assert main(["solve", *command.split()]) == 0
    printed = capsys.readouterr().out
    assert [phrase for phrase in phrases if phrase not in printed] == []


@pytest.mark.parametrize(
    ("command", "name", "start"),
    [("bandit", "a.PNG", b"\x89PNG"), ("minimax --n 4", "new/a.pdf", b"%PDF")],
)
def test_a_plot_is_written_and_leaves_the_json_alone(command, name, start, tmp_path, solved):
    assert solved(*command.split(), "--plot", str(tmp_path / name)) == solved(*command.split())
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("bandit --sigma -1", "sigma must be above 0, but is -1"),
        ("bandit --theta-lo 2", "theta_hi must be above theta_lo"),
        ("bandit --plot plot.gif", "End the name with .png"),
        ("minimax --n 5 --prior 1", "prior must be between"),
        ("minimax --n 5 --game lottery --prior 0.5", "A lottery has no prior"),
        ("minimax --n inf --true-precision 0.6", "finite number of signals"),
        ("minimax --n 5 --true-precision 0.3", "true precision must be between 0.5 and 1"),
    ],
)
def test_bad_input_exits_with_2_and_prints_no_result(command, message, capsys):
    assert main(["solve", *command.split()]) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert printed.out == ""


def test_help_loads_no_numerical_library():
    script = (
        "import sys; from ambiguity_fit.cli.main import main; main(['solve', 'minimax', '--help']);"
        "sys.exit(', '.join({'numpy', 'matplotlib', 'pymc'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--prior" in done.stdout
