"""Inputs that have a plausible wrong reading: guessed encodings, merged cells, file names and ids."""

from datetime import datetime

import openpyxl
import pytest
from openpyxl import Workbook
from test_prepare_named_clips import prepare_entries

import signscribe
from signscribe import SignscribeError
from signscribe.corpus.manifest import read_manifest
from signscribe.formats.lines import EncodingConflictError, LineEditor
from signscribe.studio import examples, prompts
from signscribe.studio.workspace import Workspace


@pytest.mark.parametrize("new_text", ["ŻONA", "łóżko", "ó", "ДОМ"])
def test_text_in_another_script_is_not_written_in_a_guessed_encoding(tmp_path, monkeypatch, new_text):
    monkeypatch.setattr("signscribe.formats.text._guess_code_page", lambda _: "gb18030")
    (path := tmp_path / "prompts.txt").write_bytes("MĄŻ\r\n".encode("cp1250"))
    editor = LineEditor(path)
    editor.append(new_text)
    with pytest.raises(EncodingConflictError, match=r"another script.*which gives: Mク"):
        editor.encode()


def test_studio_lists_the_words_of_a_file_with_a_guessed_encoding(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.path("prompts.txt").write_text("ДОМ\n", "utf-8")
    workspace.path("corpus.csv").write_bytes("path;glosses\na.mp4;DZIĘKUJĘ PROSZĘ ŻÓŁTY\n".encode("cp1250"))
    (warning,) = examples.corpus(workspace).warnings
    assert "corpus.csv is not UTF-8. The encoding is a guess, which gives: DZIĘKUJĘ PROSZĘ ŻÓŁTY" in warning


def test_replacing_the_prompts_keeps_the_encoding_or_a_backup(tmp_path):
    workspace = Workspace(tmp_path)
    original = "DZIĘKUJĘ\r\nPROSZĘ\r\nŻÓŁTY\r\n".encode("cp1250")
    (path := workspace.path("prompts.txt")).write_bytes(original)
    prompts.replace_prompts(workspace, [*prompts.read_prompts(workspace), "TAK"])
    assert path.read_bytes() == original + b"TAK\r\n"
    prompts.replace_prompts(workspace, ["你好"])
    assert prompts.read_prompts(workspace) == ["你好"]
    assert workspace.path("removed/prompts.txt").read_bytes() == original + b"TAK\r\n"


def test_merged_cell_applies_to_each_of_its_rows(tmp_path):
    workbook = Workbook()
    rows = [["March"], ["path", "glosses", "signer", "split"], ["a.mp4", "A", "ana", "test"], ["a.mp4", "B"]]
    for row in [*rows, ["a.mp4", "C"], [], ["a.mp4", "D"]]:
        workbook.active.append(row)
    for cell_range in ("A1:D1", "C3:C4", "D3:D4", "A5:A6", "B5:B6", "F7:F9"):
        workbook.active.merge_cells(cell_range)
    workbook.save(tmp_path / "corpus.xlsx")
    (tmp_path / "a.mp4").touch()
    samples = read_manifest(tmp_path / "corpus.xlsx").samples
    assert [(*sample.glosses, sample.signer, sample.split) for sample in samples] == [
        ("A", "ana", "test"),
        ("B", "ana", "test"),
        ("C", "", "train"),
        ("D", "", "train"),
    ]


def test_a_gloss_that_excel_made_a_date_is_refused(tmp_path):
    (tmp_path / "a.mp4").touch()
    workbook = openpyxl.Workbook()
    for row in (("path", "glosses"), ("a.mp4", datetime(2024, 5, 1))):
        workbook.active.append(row)
    workbook.save(tmp_path / "corpus.xlsx")
    assert "row 2: glosses is the date 2024-05-01" in str(read_manifest(tmp_path / "corpus.xlsx").problems[0])


@pytest.mark.parametrize("error_text", ["#N/A", "#NAME?", "#REF!"])
def test_spreadsheet_error_is_not_a_gloss(tmp_path, error_text):
    (tmp_path / "a.mp4").touch()
    (tmp_path / "corpus.csv").write_text(f"path,glosses\na.mp4,{error_text}\na.mp4,#NAME\n")
    manifest = read_manifest(tmp_path / "corpus.csv")
    assert [sample.glosses for sample in manifest.samples] == [("#NAME",)]
    assert f"row 2: glosses is the spreadsheet error {error_text}" in str(manifest.problems[0])


@pytest.mark.parametrize(
    "expected",
    [
        {"GO/GO-1.mp4": "GO", "I-/I-3.mp4": "I", "DA/DAY-100.mp4": "DAY"},
        {"图书/图书馆-4.mp4": "图书馆", "你好/你好-5.mp4": "你好"},
        {"你好/你好张三.mp4": "你好", "我/我第一次.mp4": "我"},
        {"A/Alice.mp4": "A", "A/Adam.mp4": "A", "B/Alice.mp4": "B", "B/Bob.mp4": "B"},
        {"HI.mp4": "HI", "HI copy.mp4": "HI", "HI copy 2.mp4": "HI", "HARD COPY.mp4": "HARD COPY"},
    ],
)
def test_gloss_comes_from_the_right_path_component(tmp_path, expected):
    assert {entry.id: entry.glosses[0] for entry in prepare_entries(tmp_path, expected)} == expected


@pytest.mark.parametrize(
    "stem",
    ["A3F9C2D1-77AA-4BCD-9E21-0C1D2E3F4A5B", "Movie on 1-2-24 at 10.03", "GMT20240101-120000_Recording"],
)
def test_recorder_file_name_is_not_a_gloss(tmp_path, stem):
    with pytest.raises(SignscribeError, match="name no signs"):
        prepare_entries(tmp_path, [f"{stem}.mov"])


def test_dropping_a_number_that_may_be_part_of_the_gloss_warns(tmp_path, caplog):
    prepare_entries(tmp_path, ["IX-1.mp4", "IX-2.mp4", "HI.mp4", "HI-2.mp4"])
    assert "read as a take number: IX-1, IX-2." in caplog.text


def score_texts(directory, reference, hypothesis):
    for name, text in (("reference.txt", reference), ("hypothesis.txt", hypothesis)):
        (directory / name).write_text(text)
    return signscribe.score(directory / "reference.txt", directory / "hypothesis.txt")


@pytest.mark.parametrize("ids", [["SEG1", "SEG2"], ["UTT0", "UTT1"], ["un", "deux", "trois", "six", "sept"]])
def test_unmatched_ids_that_resemble_glosses_are_not_scored(tmp_path, ids):
    reference = "".join(f"utt{index}|A B\n" for index in range(len(ids)))
    with pytest.raises(SignscribeError, match="has none of the ids"):
        score_texts(tmp_path, reference, "".join(f"{name} A B\n" for name in ids))


@pytest.mark.parametrize(
    ("reference", "hypothesis"),
    [
        ("IX-1p GO\nIX-2p EAT\n", "IX-1p GO\nIX-3p EAT\n"),
        ("ix-1 go\nposs-2 dog\n", "ix-1 go\nposs-3 dog\n"),
        ("a|IX1 GO\nb|IX2 EAT\n", "IX1 GO\nIX3 EAT\n"),
    ],
)
def test_pronoun_glosses_are_not_ids(tmp_path, reference, hypothesis):
    assert score_texts(tmp_path, reference, hypothesis).wer == 25
