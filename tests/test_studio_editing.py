"""Changes to a workspace's manifest and prompts keep everything that was not edited."""

import codecs
import os
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signscribe.corpus.manifest import read_manifest
from signscribe.formats.lines import EncodingConflictError, LineEditor
from signscribe.formats.sheet import Sheet
from signscribe.formats.table import read_table
from signscribe.media.opening import Facts
from signscribe.studio import examples, prompts
from signscribe.studio.limits import Refusal
from signscribe.studio.workspace import Workspace

COLUMNS = ("path", "glosses")
POLISH = "MĄŻ DZIĘKUJĘ PROSZĘ ŻÓŁTY CZEŚĆ"
POLISH_MANIFEST = f"path;glosses\r\na.mp4;{POLISH}\r\nb.mp4;ŻONA\r\n".encode("cp1250")
ENCODED_GLOSSES = [
    (b"", "cp1250", POLISH),
    (b"", "cp1251", "ПРИВЕТ СПАСИБО ДОМ"),
    (b"", "gb18030", "你好 谢谢 朋友"),
    (b"", "cp932", "ありがとう 表 ソース"),
    (b"", "utf-8", POLISH),
    (codecs.BOM_UTF8, "utf-8", POLISH),
    (codecs.BOM_UTF16_LE, "utf-16-le", "MĄŻ ഊ"),  # U+0D0A has the bytes of CR LF.
    (codecs.BOM_UTF16_BE, "utf-16-be", "MĄŻ ഊ"),
    (codecs.BOM_UTF32_LE, "utf-32-le", POLISH),
]


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """Has the videos a.mp4, b.mp4 and c.mp4, which count as 10 s long and as showing hands."""
    monkeypatch.setattr(examples.videos, "checked", lambda _: Facts(10, True))
    monkeypatch.setattr(examples.CachedClip, "features", lambda _: None)
    monkeypatch.setattr(examples.LandmarkFeatures, "absence", lambda *_: "")
    with Workspace.opened(tmp_path / "workspace") as opened:
        for name in "abc":
            opened.path(f"{name}.mp4").write_text(name)
        yield opened


def add_example(workspace, convert_to_utf8=False, **fields):
    examples.add(workspace, examples.Example(**{"video": "c.mp4"} | fields), convert_to_utf8)


def read_glosses(workspace):
    return [" ".join(sample.glosses) for sample in read_manifest(workspace.path("corpus.csv")).samples]


@settings(max_examples=60)
@given(
    encoded_glosses=st.sampled_from(ENCODED_GLOSSES),
    separator=st.sampled_from(",;\t|"),
    newlines=st.lists(st.sampled_from(["\n", "\r\n", "\r"]), min_size=4, max_size=4),
    has_final_newline=st.booleans(),
)
def test_unedited_rows_keep_their_bytes(
    tmp_path_factory, encoded_glosses, separator, newlines, has_final_newline
):
    bom, codec, glosses = encoded_glosses
    rows = ['"Path", Glosses ,notes', "old,X", f'"kept",  {glosses} ,"two\nlines ""quoted"""', "deleted,Y"]
    lines = [row.replace(",", separator) + newline for row, newline in zip(rows, newlines, strict=True)]
    last_line = f"last{separator}Z" + (newlines[0] if has_final_newline else "")
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_bytes(bom + "".join([*lines, last_line]).encode(codec))

    sheet = Sheet(path, COLUMNS)
    sheet.set_cells(2, {"glosses": "NEW"})
    sheet.delete_row(4)
    sheet.set_cells(None, {"path": "added", "glosses": glosses})

    expected_lines = [
        lines[0],
        separator.join(["old", "NEW", ""]) + newlines[1],
        lines[2],
        f"last{separator}Z{newlines[0]}",
        separator.join(["added", glosses, ""]) + newlines[0],
    ]
    assert sheet.editor.encode() == bom + "".join(expected_lines).encode(codec)


def test_shift_jis_duplicate_codes_keep_their_bytes(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNSCRIBE_CODE_PAGE", "cp932")
    original = b"\xfa\x5c\r\n"
    assert original.decode("cp932").encode("cp932") != original
    (path := tmp_path / "prompts.txt").write_bytes(original)
    editor = LineEditor(path)
    editor.append("A")
    assert editor.encode() == original + b"A\r\n"


_CELLS = st.text(st.characters(exclude_categories=("Cs", "Cc"), exclude_characters="\ufeff"), min_size=1)


@settings(max_examples=50)
@given(st.lists(_CELLS.map(str.strip).filter(bool), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_new_cells_read_back_unchanged(tmp_path_factory, cells, separator):
    (path := tmp_path_factory.getbasetemp() / "sheet.csv").write_text(f"path{separator}glosses")
    for cell in cells:
        sheet = Sheet(path, COLUMNS)
        sheet.set_cells(None, {"path": "a", "glosses": cell})
        path.write_bytes(sheet.editor.encode())
    assert [row.cells["glosses"] for row in read_table(path, COLUMNS)] == cells


def test_windows_1250_manifest_gains_and_loses_only_the_edited_row(workspace):
    (path := workspace.path("corpus.csv")).write_bytes(POLISH_MANIFEST)
    add_example(workspace, glosses="KSIĄŻKA")
    assert path.read_bytes() == POLISH_MANIFEST + "c.mp4;KSIĄŻKA\r\n".encode("cp1250")
    assert read_glosses(workspace) == [POLISH, "ŻONA", "KSIĄŻKA"]
    examples.remove(workspace, 4, examples.corpus(workspace).revision, convert_to_utf8=False)
    assert path.read_bytes() == POLISH_MANIFEST
    assert workspace.path("removed/rows.txt").read_text("utf-8") == "path;glosses\nc.mp4;KSIĄŻKA\n\n"


def test_unencodable_row_converts_the_manifest_only_on_request(workspace):
    (path := workspace.path("corpus.csv")).write_bytes(POLISH_MANIFEST)
    example = {"video": "b.mp4", "glosses": "你好", "replace": True}
    with pytest.raises(Refusal, match=f"cp1250, and that encoding has no “你”.*{POLISH} ŻONA") as refusal:
        add_example(workspace, **example)
    assert (refusal.value.status, path.read_bytes()) == (412, POLISH_MANIFEST)
    add_example(workspace, convert_to_utf8=True, **example)
    assert read_glosses(workspace) == [POLISH, "你好"]
    assert workspace.path("removed/corpus.csv").read_bytes() == POLISH_MANIFEST
    assert workspace.path("removed/rows.txt").read_text("utf-8").count("ŻONA") == 1


def test_edit_that_changes_the_guessed_encoding_is_refused(tmp_path):
    # Alone, the bytes of the second line are valid UTF-8 for "é".
    (path := tmp_path / "prompts.txt").write_bytes(f"{POLISH}\n".encode("cp1250") + b"\xc3\xa9\n")
    editor = LineEditor(path)
    editor.delete(slice(0, 1))
    with pytest.raises(EncodingConflictError, match="another encoding would be guessed"):
        editor.encode()


def test_prompt_changes_keep_other_lines(workspace):
    original = POLISH.replace(" ", "\r\n").encode("cp1250") + b"\r\n\r\n"
    (path := workspace.path("prompts.txt")).write_bytes(original + b"OLD  ONE\r\n")
    changes = prompts.PromptChanges(add=["ŻONA", "MĄŻ", ""], remove=["OLD ONE"])
    prompts.update_prompts(workspace, changes, convert_to_utf8=False)
    assert path.read_bytes() == original + "ŻONA\r\n".encode("cp1250")


@pytest.mark.parametrize("person", ["", "auto", "largest"])
def test_row_with_a_default_person_is_replaced(workspace, person):
    workspace.path("corpus.csv").write_text(f"path,glosses,person\nc.mp4,OLD,{person}\n")
    with pytest.raises(Refusal, match=r"“OLD”\. It covers 0\.0–10\.0 s, and would then cover 2\.0–4\.0 s"):
        add_example(workspace, glosses="NEW", start=2, end=4)
    add_example(workspace, glosses="NEW", start=2, end=4, replace=True)
    (sample,) = read_manifest(workspace.path("corpus.csv")).samples
    assert (sample.glosses, sample.clip.start, sample.clip.person) == (("NEW",), 2, person or "auto")


@pytest.mark.parametrize("cells", ["left,", ',"0,0,0.5,1"'])
def test_row_of_a_selected_person_is_not_replaced(workspace, cells):
    workspace.path("corpus.csv").write_text(f"path,glosses,person,region\nc.mp4,OLD,{cells}\n")
    with pytest.raises(Refusal, match="already in the example “OLD”"):
        add_example(workspace, glosses="NEW", replace=True)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX file modes")
def test_new_directories_are_private_and_existing_modes_are_kept(workspace, tmp_path):
    def get_mode(path):
        return stat.S_IMODE(path.stat().st_mode)

    assert get_mode(workspace.root) == 0o700
    (existing_directory := tmp_path / "existing").mkdir()
    existing_directory.chmod(0o755)
    with Workspace.opened(existing_directory) as existing:
        existing.remove(existing.adopt(workspace.path("a.mp4"), "videos", "a.mp4"))
    assert get_mode(existing_directory) == 0o755
    modes = {path.name: get_mode(path) for path in existing_directory.iterdir()}
    assert modes == dict.fromkeys([".studio", "videos", "removed"], 0o700)

    add_example(workspace, glosses="A")
    workspace.path("corpus.csv").chmod(0o640)
    add_example(workspace, video="b.mp4", glosses="B")
    assert get_mode(workspace.path("corpus.csv")) == 0o640
