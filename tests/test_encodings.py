"""Text files in Unicode and in Windows code pages."""

import locale
import pickle
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signscribe import SignscribeError
from signscribe.formats.table import read_table
from signscribe.formats.text import decode_text, read_text
from signscribe.formats.xml import read_xml


def write_manifest(directory, glosses, encoding):
    rows = [f"videos/take-{index}.mp4;{gloss};\r\n" for index, gloss in enumerate(glosses)]
    path = directory / "corpus.csv"
    path.write_bytes("".join(["path;glosses;notes\r\n", *rows]).encode(encoding))
    return path


def read_glosses(path):
    return [row.cells["glosses"] for row in read_table(path, ("path", "glosses"))]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "MÜDE GRÜN MÄDCHEN HAUS"),
        ("cp1252", "ÉCOLE MÈRE GARÇON"),
        ("cp1250", "ŽUTA SMEĐE NARANČASTA CRN"),
        ("cp1250", "MĄŻ SZKOŁA DZIĘKUJĘ"),
        ("cp1251", "ДОМ ШКОЛА СПАСИБО"),
        ("gbk", "你们 好 学校"),
        ("cp932", "学校 ありがとう 表"),
    ],
)
def test_code_page_is_detected_and_every_non_ascii_gloss_is_listed(tmp_path, caplog, encoding, text):
    assert read_glosses(write_manifest(tmp_path, text.split(), encoding)) == text.split()
    (message,) = caplog.messages
    assert f"guessed as {encoding.replace('gbk', 'gb18030')}" in message
    assert f": {' '.join(gloss for gloss in text.split() if not gloss.isascii())}\n" in message


def test_code_page_is_detected_after_a_long_ascii_prefix(tmp_path):
    glosses = ["HOUSE " * 50] * 1000 + ["ДОМ ШКОЛА СПАСИБО"]
    assert read_glosses(write_manifest(tmp_path, glosses, "cp1251"))[-1] == glosses[-1]


def test_plain_text_warning_lists_every_non_ascii_word(tmp_path, caplog):
    (tmp_path / "lines.txt").write_bytes("MÜDE HAUS\nGRÜN MÜDE\n".encode("cp1252"))
    assert read_text(tmp_path / "lines.txt") == "MÜDE HAUS\nGRÜN MÜDE\n"
    assert ": MÜDE GRÜN\n" in caplog.text


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
def test_unicode_is_never_guessed(text, encoding):
    assert decode_text(Path("a.csv"), text.encode(encoding)) == (text, encoding, False)


@pytest.mark.parametrize("file_encoding", ["cp1256", "utf-8"])
def test_configured_code_page_applies_to_non_unicode_files(tmp_path, monkeypatch, caplog, file_encoding):
    monkeypatch.setenv("SIGNSCRIBE_CODE_PAGE", "CP1256")
    assert read_glosses(write_manifest(tmp_path, ["بيت"], file_encoding)) == ["بيت"]
    assert not caplog.messages


def test_non_western_windows_uses_its_own_code_page(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(locale, "getencoding", lambda: "cp1256")
    assert decode_text(Path("a.csv"), "بيت".encode("cp1256")) == ("بيت", "cp1256", True)


@pytest.mark.parametrize(
    ("code_page", "data", "expected_message"),
    [
        ("gbkk", b"\xc4", "SIGNSCRIBE_CODE_PAGE=gbkk is not a known text encoding"),
        ("gbk", b"A\n\xc4\n", "line 2 is not valid gbk"),
        ("", b"\xef\xbb\xbfA\nB\n\xc4\n", "line 3 is not valid utf-8"),
    ],
)
def test_decoding_error_names_the_cause(monkeypatch, code_page, data, expected_message):
    monkeypatch.setenv("SIGNSCRIBE_CODE_PAGE", code_page)
    with pytest.raises(SignscribeError, match=expected_message):
        decode_text(Path("a.csv"), data)


@pytest.mark.parametrize("reader", [read_glosses, read_text, read_xml])
def test_binary_file_is_reported_as_unsupported(tmp_path, reader):
    (tmp_path / "labels.pkl").write_bytes(pickle.dumps({"glosses": ["A"]}))
    with pytest.raises(SignscribeError, match=r"labels\.pkl: unsupported format: .* binary \.pkl file"):
        reader(tmp_path / "labels.pkl")
