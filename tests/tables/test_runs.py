"""A run that was begun again is not pooled with the first."""

from pathlib import Path

import pytest

from ambiguity_fit import InputError, read

FOLDER = Path(__file__).parents[1] / "cases" / "restarted-run"
HEADER = "subject,trial,p,prize,ref_prize,choice\n"


def run(subject, length=12):
    return "".join(f"{subject},{n},0.5,{6 + n * 7 % 12},5,{n % 2}\n" for n in range(length))


@pytest.mark.parametrize(
    ("data", "layout"),
    [("shuffled.txt", None), ("results.txt", None), ("archive", FOLDER / "archive.toml")],
)
def test_two_runs_are_refused_and_the_advice_tells_them_apart(data, layout):
    with pytest.raises(InputError, match="add --column run=@run"):
        read(FOLDER / data, layout)
    table = read(FOLDER / data, layout, columns={"run": "@run"}).table
    sizes = table.groupby(["subject", "run"]).size()
    assert sizes.tolist() == [7, 12, 12] and sizes.index.get_level_values(1).tolist() == [1, 2, 1]


@pytest.mark.parametrize("between", ["", HEADER])
@pytest.mark.parametrize("others", ["", run("b") + run("c")])
def test_a_restart_shows_in_the_numbers_of_the_trials(load, between, others):
    with pytest.raises(
        InputError, match=r"two runs .* 7 trials \(study.csv, lines 2-8\) and of 12"
    ):
        load(HEADER + run("a", 7) + between + run("a") + others)


def test_a_restart_shows_in_a_second_header_alone(load):
    text = HEADER + run("a", 7) + HEADER + run("a") + HEADER + run("b")
    with pytest.raises(InputError, match="two runs"):
        load(text, ignore="trial")


def test_blocks_that_everybody_has_are_no_restart(load):
    assert len(load(HEADER + run("a") * 2 + run("b") + run("b", 9)).table) == 45


def test_a_header_in_the_middle_of_a_run_is_no_restart(load):
    lines = (run("a") + run("b", 10)).splitlines(keepends=True)
    assert len(load("".join([HEADER, *lines[:5], HEADER, *lines[5:]])).table) == 22


def test_an_aborted_run_with_fewer_columns_is_counted_in_its_place(load):
    files = {
        "1.csv": HEADER + run("a", 7),
        "2.csv": HEADER.replace("\n", ",done\n") + run("a").replace("\n", ",1\n"),
        "3.csv": HEADER + run("a", 8),
    }
    table = load(files, columns={"run": "@run"}).table
    assert table["run"].tolist() == [1] * 7 + [2] * 12 + [3] * 8
