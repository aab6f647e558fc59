import codecs
import gzip

import pytest

import decisiongym as dg
from decisiongym.core.io.files import replacing, write_file
from decisiongym.core.io.text import read_json, read_text

TEXT = "# café\nstates: é b\n"
SAVED = {
    "utf-8": TEXT.encode(),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16, big end": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "utf-16, no mark": TEXT.encode("utf-16-le"),
    "utf-16, big end, no mark": TEXT.encode("utf-16-be"),
    "utf-32": TEXT.encode("utf-32"),
    "latin-1": TEXT.encode("latin-1"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "gzip of utf-16": gzip.compress(TEXT.encode("utf-16")),
}


@pytest.mark.parametrize("encoding", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(write, encoding):
    assert read_text(write(SAVED[encoding]), 1000) == TEXT


def test_what_western_excel_saves_keeps_its_ligatures_and_quotes(write):
    text = "source,target\nCœur,O’Hare\n"
    assert read_text(write(text.encode("cp1252")), 1000) == text


@pytest.mark.parametrize("words", ["采丢蚕滨", "Гаро Рурепи", "α β γ", "きつね 한글"])
def test_utf_8_with_a_few_words_in_another_script_is_not_taken_for_windows_1252(write, words):
    text = f"# This is the problem of the tiger behind one of two doors {words}\nstates: tigre-à-gauche tiger-right\n"
    text += "T: listen identity\nO: open-left uniform\nR: listen : * : * : * -1\n" * 5
    assert read_text(write(text), 1000) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "text",
    ["±,Cœur", "→source,target\n", "XXPXX\nO  2O\n≤\na,b\n", "é,שלום\nX -> Y\n", "✓ ñ 😀", "# coding: cp1252\né\n"],
)
def test_unicode_that_looks_nothing_like_prose_is_read_as_it_was_written(write, text, encoding):
    assert read_text(write(text.encode(encoding)), 1000) == text


@pytest.mark.parametrize("text", ["é\n", "Größe,€\n", "“x” — ÉTÉ ±\n", "µ,é,é\n" + "0.5 0.5\n" * 100])
def test_windows_1252_of_any_length_is_not_taken_for_utf_16(write, text):
    assert read_text(write(text.encode("cp1252")), 1000) == text


def test_a_file_that_mixes_encodings_still_opens(write):
    mixed = "# café\n".encode("latin-1") + "# “thé”\nstates: a b\n".encode()
    assert read_text(write(mixed), 1000).splitlines()[2] == "states: a b"


@pytest.mark.parametrize("text", ["", "a", "{}", "a,b\n", "é\n", "X -> Y\n", "节点,边\n", "####\n#.@#\n####\n"])
def test_a_very_short_file_in_utf_8_is_not_taken_for_utf_16(write, text):
    assert read_text(write(text), 1000) == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"x" * 2000, "limit"),
        (gzip.compress(b"x" * 100_000), "limit"),
        (gzip.compress(TEXT.encode())[:-9], "gzip"),
        (b"PK\x03\x04\x00\x00", "not a text file"),
        (TEXT.encode("utf-16")[:-1], "damaged text"),
        (b"states: a\0 b\n", "damaged text"),
    ],
    ids=["large", "large inside", "cut gzip", "binary", "cut utf-16", "a stray NUL"],
)
def test_an_unreadable_file_is_refused_by_name(write, content, cause):
    with pytest.raises(dg.InputError, match=rf"model\.pomdp: .*{cause}"):
        read_text(write(content), 1000)


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    with pytest.raises(dg.InputError, match="absent: no such file"):
        read_text(tmp_path / "absent", 10**6)
    with pytest.raises(dg.InputError, match=tmp_path.name):
        read_text(tmp_path, 10**6)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(write, tmp_path):
    path = write("old")
    with pytest.raises(dg.InputError, match="No space"), replacing(path) as partial:
        partial.write_text("half of the n")
        raise OSError(28, "No space left on device")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_path_that_no_system_can_look_up_is_refused():
    for use in (lambda path: read_text(path, 1000), lambda path: write_file(path, "text")):
        with pytest.raises(dg.InputError, match="cannot be the name of a file"):
            use("a\0b")


def test_json_refuses_a_key_with_two_values_at_any_depth(write):
    assert read_json(write('{"a": [1], "a": [1], "b": {"a": 2}}'), 1000) == {"a": [1], "b": {"a": 2}}
    with pytest.raises(dg.InputError, match=r"x\.json: the key 'b' is given twice: as 1, and as 2"):
        read_json(write('[{"a":\n{"b": 1, "b": 2}}]', "x.json"), 1000)
