"""A starter for each program's export, completed as its user would, gives the study's trials."""

import re
import tomllib

import pytest

from ambiguity_fit.tasks.reading import read
from ambiguity_fit.tasks.starter.layout_text import starter_layout
from tests.tables import exports

RULES = "subject|p|ambiguity|prize|choice"
# The lines to uncomment besides the rules, and the codes of the lottery and the sure amount.
COMPLETIONS = {
    exports.qualtrics: (r"\[wide\]|\[drop\]|Status", "1", "2"),
    exports.otree_app: ("", "urn", "sure"),
    exports.otree_wide: (r"\[wide\]|prob|cover|amount", "urn", "sure"),
    exports.psychopy: ("", "f", "j"),
    exports.jatos_text: (r"\[drop\]|prob", "0", "1"),
    exports.jatos_archive: (r"files|\[drop\]|prob", "0", "1"),
    exports.ztree: ("", "1", "2"),
}
IN_FORCE = {
    exports.qualtrics: {
        "extra_header_rows": 2,
        "ignore": ["IPAddress"],
        "columns": {"subject": "ResponseId"},
    },
    exports.otree_app: {"columns": {"subject": "participant.code"}},
    exports.otree_wide: {
        "ignore": ["*.player.id_in_group", "*.player.payoff", "*.subsession.round_number"],
        "columns": {"subject": "participant.code"},
    },
    exports.psychopy: {"columns": {"subject": "participant"}},
}


def starter_for(files, save):
    for name, text in files.items():
        save(f"lab/{name}", text)
    return starter_layout(["lab"])


@pytest.mark.parametrize("export", COMPLETIONS, ids=lambda export: export.__name__)
def test_each_program_s_export(export, save):
    starter = starter_for(export(), save)
    assert tomllib.loads(starter) == IN_FORCE.get(export, {"columns": {}})
    assert not [own for own in [*exports.PEOPLE, "192.0"] if own in starter]

    more, lottery, sure = COMPLETIONS[export]
    text = re.sub(rf'(?m)^# (?=({RULES}|{more or RULES})( = (?!"\?")|$))', "", starter)
    text = text.replace(f'"{lottery}" = ?', f'"{lottery}" = 1').replace(
        f'"{sure}" = ?', f'"{sure}" = 0'
    )
    if export is exports.qualtrics:
        text = text.replace("{field1}", "{p}").replace("{field2}", "{ambiguity}")
        text = text.replace("{field3}", "{prize}").replace(
            "[columns]", "[columns]\np.divide_by = 100\nambiguity.divide_by = 100"
        )
    trials = read("lab", save("layout.toml", text), constants={"ref_prize": 5})
    table = trials.table
    found = table[["p_low", "p_high", "prize", "choice"]].to_numpy().tolist()
    assert sorted(found) == sorted(exports.EXPECTED)
    assert sorted(table.groupby("subject")["choice"].sum()) == [3, 3, 4]
    assert trials.warnings == ()


def test_lists_and_intervals_in_cells_get_their_own_steps(save):
    text = 'id,range,prob,choice\na,"[0,1]","[50,70,60]","[""urn"",""sure"",""urn""]"\n'
    starter = starter_for({"a.csv": text}, save)
    assert '# unpack = ["prob", "choice"]' in starter
    assert '# p_high = { from = "range", edge = "high" }' in starter
    assert 'recode = { "sure" = ?, "urn" = ? }' in starter


def test_no_pattern_is_in_force_unless_it_tells_the_files_apart(save):
    files = {"1.csv": "p,choice\n0.5,1\n", "2.csv": "prob,response\n0.5,1\n"}
    assert tomllib.loads(starter_for(files, save)) == {"source": [{"columns": {}}] * 2}


def test_qualtrics_s_older_export_and_one_in_another_language(save):
    names = "ResponseID,ResponseSet,Name,ExternalDataReference,EmailAddress,IPAddress,Pick one"
    old = f"V1,V2,V3,V4,V5,V6,Q1\n{names}\nR_1,Default,A,,,192.0.2.1,2\n"
    assert tomllib.loads(starter_for({"a.csv": old}, save)) == {
        "extra_header_rows": 1,
        "ignore": ["V3", "V4", "V5", "V6"],
        "columns": {"subject": "V1"},
    }
    german = "RecordedDate,ResponseId,Q1\nErfassungsdatum,Antwort-ID,Wahl\n2020-01-02,R_1,2\n"
    assert tomllib.loads(starter_for({"a.csv": german}, save))["extra_header_rows"] == 1
