"""Manifests as Excel workbooks."""

import datetime

import pytest
from openpyxl import Workbook

import signscribe
from signscribe import SignscribeError
from signscribe.corpus.manifest import read_manifest

HEADER = ["path", "glosses", "signer", "start"]


def write_workbook(directory, hidden=(), **worksheets):
    workbook = Workbook()
    for name, rows in worksheets.items():
        worksheet = workbook.create_sheet(name)
        worksheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            worksheet.append(row)
    (directory / "a.mp4").touch()
    workbook.save(directory / "corpus.xlsx")
    return directory / "corpus.xlsx"


def test_workbook_cells_are_read_as_text_with_their_row_numbers(tmp_path):
    rows = [[], ["March"], HEADER, ["a.mp4", 'MĄŻ "B",\n好', 7, 0.1 + 0.2], [], ["a.mp4", 12, "007", 2]]
    rows.append(["a.mp4", True])
    rows = [[None, *row] for row in rows]
    manifest = read_manifest(write_workbook(tmp_path, Notes=[["read me"]], Data=rows))
    assert manifest.problems == []
    assert [
        (sample.row, sample.glosses, sample.signer, sample.clip.start) for sample in manifest.samples
    ] == [
        (4, ("MĄŻ", '"B",', "好"), "7", 0.3),
        (6, ("12",), "007", 2),
        (7, ("TRUE",), "", 0),
    ]


@pytest.mark.parametrize(("value", "expected_text"), [(datetime.time(0, 1), "00:01:00"), ("#REF!", "#REF!")])
def test_time_or_error_cell_is_not_a_number(tmp_path, value, expected_text):
    (problem,) = read_manifest(write_workbook(tmp_path, Data=[HEADER, ["a.mp4", "A", "", value]])).problems
    assert str(problem) == f"row 2: start must be a plain number, not {expected_text!r}"


def test_several_visible_manifest_worksheets_are_ambiguous(tmp_path):
    worksheets = {name: [HEADER, ["a.mp4", name]] for name in ("train", "test")}
    with pytest.raises(SignscribeError, match=r"several worksheets .*: 'train', 'test'"):
        read_manifest(write_workbook(tmp_path, **worksheets))
    (sample,) = read_manifest(write_workbook(tmp_path, hidden=["train"], **worksheets)).samples
    assert sample.glosses == ("test",)


def test_workbook_without_a_header_names_its_first_row(tmp_path):
    with pytest.raises(SignscribeError, match="It begins 'file,sentence'"):
        read_manifest(write_workbook(tmp_path, Data=[["file", "sentence"]]))


def test_workbook_is_a_reference_for_score(tmp_path):
    reference = write_workbook(tmp_path, Data=[HEADER, ["a.mp4", "A B"]])
    (tmp_path / "hypothesis.txt").write_text("a|A\n")
    assert signscribe.score(reference, tmp_path / "hypothesis.txt").wer == 50


def test_distant_stray_cell_is_refused_before_it_fills_the_memory(tmp_path):
    workbook = Workbook()
    workbook.active["Z1000000"] = "stray"
    workbook.save(tmp_path / "corpus.xlsx")
    with pytest.raises(SignscribeError, match="extends to row 1,000,000 and column 26"):
        read_manifest(tmp_path / "corpus.xlsx")


def test_truncated_workbook_is_reported_as_damaged(tmp_path):
    path = write_workbook(tmp_path, Data=[HEADER])
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(SignscribeError, match=r"corpus\.xlsx: the workbook is damaged"):
        read_manifest(path)
