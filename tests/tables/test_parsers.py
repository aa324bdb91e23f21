"""Whatever a layout or a pattern holds, it ends in a result or a clear error."""

import re
from contextlib import suppress

import pandas as pd
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables.layouts.layout import Layout, Rule, load_layout
from ambiguity_fit.tables.layouts.patterns import fields_in
from ambiguity_fit.tasks.reading import read

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)
STUDY = pd.DataFrame(
    [["a", 0.5, 8, 5, 1, "1; 2", 1, 0], ["b", 0.25, 9, 5, 0, "3; 4", 2, None]],
    columns=["subject", "p", "prize", "ref_prize", "choice", "x", "q_1", "q_2"],
)
NAMES = [*STUDY, "ce", "list_values", "urn", "score", "@row", "@position"]
TEXTS = [*NAMES, "", "*", "q*", "q_{n}", "q_{p}", "{", "row", "low", ",", "\0", "~nobody"]
LEAVES = st.sampled_from([*TEXTS, True, False, 0, 1, -1, 2.5, 10**30, float("nan"), float("inf")])
VALUES = (
    LEAVES
    | st.lists(LEAVES, max_size=3)
    | st.dictionaries(st.sampled_from(TEXTS), LEAVES, max_size=2)
)
RULE_KEYS = [field.alias or name for name, field in Rule.model_fields.items()]
RULES = st.dictionaries(st.sampled_from(RULE_KEYS), VALUES, max_size=2)
SETTINGS = st.dictionaries(st.sampled_from(list(Layout.model_fields)), VALUES, max_size=1)


def by_regular_expression(literals, gaps, name):
    inside = "[^/_]+?" if "_" in "".join(literals) else "[^/]+?"
    parts = ["[^/]*" if gap == "*" else f"(?P<{gap[1:-1]}>{inside})" for gap in gaps]
    pattern = "".join(
        re.escape(text) + part for text, part in zip(literals, [*parts, ""], strict=True)
    )
    match = re.fullmatch(pattern, name, re.IGNORECASE)
    return match and match.groupdict()


@seeded
@given(st.lists(st.booleans(), max_size=4), st.data())
def test_a_pattern_captures_what_a_regular_expression_does(stars, data):
    def texts(count, least):
        text = st.text("aA_/.", min_size=least, max_size=2)
        return data.draw(st.lists(text, min_size=count, max_size=count))

    gaps = ["*" if is_star else f"{{f{n}}}" for n, is_star in enumerate(stars)]
    literals = [*texts(1, 0), *texts(len(gaps) - 1, 1), *texts(1, 0)] if gaps else texts(1, 0)

    def filled(between):
        return "".join(map("".join, zip(literals, [*between, ""], strict=True)))

    for name in (filled(texts(len(gaps), 0)), "".join(texts(4, 0))):
        assert fields_in(filled(gaps), name) == by_regular_expression(literals, gaps, name)


@seeded
@given(st.text("a1_*{}/[\\é ", max_size=12), st.text(max_size=8))
def test_any_pattern_gives_fields_or_says_what_is_wrong_with_it(pattern, name):
    try:
        fields = fields_in(pattern, name)
    except ValueError as error:
        assert repr(pattern) in str(error)
    else:
        assert fields is None or list(fields) == re.findall(r"\{(\w+)\}", pattern)


def test_a_pattern_of_many_stars_ends():
    assert fields_in("a*" * 49 + "b{x}", "a" * 250) is None
    assert fields_in("a*" * 49 + "b{x}", "a" * 250 + "bc") == {"x": "c"}
    with pytest.raises(ValueError, match="at most 50"):
        fields_in("a*" * 2_000, "a")


@seeded
@given(others=SETTINGS, columns=st.dictionaries(st.sampled_from(NAMES), RULES, max_size=1))
def test_any_layout_gives_trials_or_a_clear_error(tmp_path_factory, others, columns):
    path = tmp_path_factory.getbasetemp() / "any.toml"
    path.write_text(tomli_w.dumps({"columns": columns} | others), encoding="utf-8")
    with suppress(InputError):
        assert read(STUDY, path).table["subject"].notna().all()


@pytest.mark.parametrize(
    "text",
    [
        "ignore = " + "[" * 2_000 + "]" * 2_000,
        "ignore = " + "[" * 200 + "]" * 200,
        "columns = " + "{ a = " * 2_000 + "1" + " }" * 2_000,
        "columns" + ".a" * 200_000 + " = 1",
        "[columns" + ".a" * 2_000 + "]",
    ],
    ids=["lists", "fewer lists", "tables", "key", "header"],
)
def test_deep_toml_is_refused(save, text):
    with pytest.raises(InputError, match="more than 30 deep"):
        load_layout(save("layout.toml", text))
