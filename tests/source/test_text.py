import os

import pytest

from suture.errors import SutureError
from suture.source.text import MAX_FILE_BYTES, read_source, split_lines
from tests.source.saved_files import SAVED


@pytest.mark.parametrize("name", SAVED)
def test_reading_and_saving_keeps_every_byte(tmp_path, name):
    compile(SAVED[name], name, "exec")  # Python takes it, so Suture must
    (tmp_path / "m.py").write_bytes(SAVED[name])
    file = read_source(tmp_path / "m.py")
    assert file.encode(file.text) == SAVED[name]
    assert "café" in file.text or file.text.startswith("def")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("x = 1\n".encode("utf-16"), "UTF-16.*Save it as UTF-8"),
        ("x = 'é'\n".encode("latin-1"), "Can't decode.*Save it as UTF-8"),
        (b"# coding: klingon\n", "klingon.*coding line"),
        (b"# coding: hex\n", "coding line"),
        (b"#" * (MAX_FILE_BYTES + 1), "over 2 MB"),
    ],
    ids=["utf-16", "undeclared", "unknown coding", "not a text coding", "large"],
)
def test_files_that_cannot_be_read_say_why(tmp_path, data, message):
    (tmp_path / "m.py").write_bytes(data)
    with pytest.raises(SutureError, match=message):
        read_source(tmp_path / "m.py")


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_only_files_are_read(tmp_path, make):
    make(tmp_path / "m.py")
    with pytest.raises(SutureError, match="isn't a file"):
        read_source(tmp_path / "m.py")


def test_a_buffer_needs_no_file(tmp_path):
    assert read_source(tmp_path / "m.py", "\ufeffx = 1\r\n").text == "x = 1\r\n"
    with pytest.raises(SutureError, match="There is no file"):
        read_source(tmp_path / "m.py")


def test_lines_end_where_python_ends_them():
    assert split_lines("a\f\u2028b\r\nc\rd\n\ne") == ["a\f\u2028b\r\n", "c\r", "d\n", "\n", "e"]
