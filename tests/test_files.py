import pytest

from ambiguity_fit.errors import InputError
from ambiguity_fit.files import atomic_path, read_toml


def test_a_finished_write_replaces_the_file(tmp_path):
    target = tmp_path / "new" / "out.txt"
    for text in ("first", "second"):
        with atomic_path(target) as path:
            path.write_text(text)
    assert [path.read_text() for path in target.parent.iterdir()] == ["second"]


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "out.txt") as path:
        path.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_toml_as_editors_save_it(tmp_path, encoding, ending):
    (tmp_path / "a.toml").write_bytes(f'name = "Zoë"{ending}n = 1{ending}'.encode(encoding))
    assert read_toml(tmp_path / "a.toml") == {"name": "Zoë", "n": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        (b"n = 1\nx = 0,5", "line 2.*decimal point"),
        ("n =\N{NO-BREAK SPACE}1".encode(), r"'n =\\xa01'. Use plain spaces"),
        ('name = "Zoë"'.encode("cp1252"), "UTF-8"),
    ],
)
def test_unreadable_toml(tmp_path, content, message):
    if content:
        (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_toml(tmp_path / "a.toml")
