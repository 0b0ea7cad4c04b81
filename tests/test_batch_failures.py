"""A failure in one input, or in writing, loses no finished result and is not blamed on the input."""

import errno
import json
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import openvino
import pytest
from helpers import SENTENCE, named, save_landmarks, write_rows

import signscribe
from signscribe import Sign, SignscribeError, Transcript
from signscribe.cli.output import deliver, report_text
from signscribe.cli.transcribing import destination
from signscribe.core.errors import ProcessingError, convert_error
from signscribe.core.parallel import each
from signscribe.delivery.saving import Format
from signscribe.features.cache import CachedClip

TRANSCRIPT = Transcript((Sign("A", 0, 1, 1),))
FAULTS = [MemoryError(), OSError(errno.EIO, "Input/output error"), RuntimeError("Infer request failed")]


class FailingExtractor:
    """Raises `error` for `bad.pose`."""

    def __init__(self, extractor, error):
        self.extractor = extractor
        self.error = error

    def identity(self):
        return ""

    def measure(self, clip):
        if clip.path.name == "bad.pose":
            raise self.error
        return self.extractor.measure(clip)


@pytest.fixture
def poses(performance, tmp_path):
    return [save_landmarks(tmp_path / f"{name}.pose", performance.landmarks) for name in ("a", "bad", "c")]


def fill_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    "allocate",
    [
        lambda: np.empty(2**60, np.uint8),
        lambda: cv2.resize(np.zeros((2, 2, 3), np.uint8), (2**28, 2**28)),
        lambda: openvino.Tensor(openvino.Type.u8, [2**60]),
    ],
    ids=["numpy", "opencv", "openvino"],
)
def test_native_allocation_failure_is_reported_as_out_of_memory(allocate):
    (error,) = each(lambda _: allocate(), ["a.mp4"])
    assert isinstance(error, ProcessingError)
    assert str(error) == "a.mp4: processing failed: this machine ran out of memory"


@pytest.mark.parametrize(
    ("cause", "is_machine_fault"),
    [
        (av.error.MemoryError(errno.ENOMEM, "Cannot allocate memory"), True),
        (OSError(errno.EMFILE, "Too many open files"), True),
        (av.error.OSError(errno.EIO, "Input/output error"), False),
        (av.error.InvalidDataError(1, "Invalid data", "out of memory.mp4"), False),
        (FileNotFoundError(errno.ENOENT, "No such file"), False),
    ],
)
def test_reader_error_is_classified_by_its_cause(cause, is_machine_fault):
    error = SignscribeError("a.mp4: it is damaged")
    error.__cause__ = cause
    converted = convert_error(error, "a.mp4")
    assert isinstance(converted, ProcessingError) == is_machine_fault == ("damaged" not in str(converted))


@pytest.mark.parametrize("fault", FAULTS, ids=repr)
def test_transcribe_all_and_align_continue_after_a_fault(model, poses, tmp_path, fault):
    model = replace(model, extractor=FailingExtractor(model.extractor, fault))
    first, error, last = model.transcribe_all(poses)
    assert first.glosses == last.glosses == named(SENTENCE)
    assert str(error).startswith(f"{poses[1]}: processing failed")
    rows = [("path", "glosses"), *((pose, " ".join(named(SENTENCE))) for pose in poses)]
    aligned = signscribe.align(model, write_rows(tmp_path / "corpus.csv", rows))
    assert [len(transcript) for _, transcript in aligned] == [4, 0, 4]
    assert aligned[1].transcript.note == str(error)


@pytest.mark.parametrize("fault", FAULTS, ids=repr)
def test_evaluate_scores_the_other_rows_and_lists_the_failed_one(model, poses, tmp_path, fault):
    model = replace(model, extractor=FailingExtractor(model.extractor, fault))
    rows = [("path", "glosses"), *((pose, " ".join(named(SENTENCE))) for pose in poses)]
    report = signscribe.evaluate(model, write_rows(tmp_path / "corpus.csv", rows), "train")
    assert (report.wer, report.overall.words, report.failures) == (0, 8, [])
    assert [problem["row"] for problem in report.as_dict()["unscored_rows"]] == [3]
    assert "Incomplete" in report_text(report)


def test_check_reads_the_other_rows_and_blames_none(poses, tmp_path, monkeypatch):
    names = []

    def load_features(cached, load=CachedClip.features):
        names.append(cached.clip.path.name)
        if cached.clip.path.name == "bad.pose":
            raise MemoryError
        return load(cached)

    monkeypatch.setattr(CachedClip, "features", load_features)
    rows = [("path", "glosses"), *((pose, "A") for pose in [poses[1], poses[0], poses[2]])]
    with pytest.raises(ProcessingError, match=r"process 1 of 3 rows:\n.*bad\.pose.*out of memory$"):
        signscribe.check(write_rows(tmp_path / "corpus.csv", rows))
    assert sorted(names) == ["a.pose", "bad.pose", "c.pose"]


def test_deliver_continues_after_a_failed_write():
    written = []

    def write(name, _):
        if name == "b":
            raise MemoryError
        written.append(name)

    assert (deliver("", "abc", range(3), write), written) == (1, ["a", "c"])


def test_finished_results_are_on_disk_during_the_run_and_after_an_exception(tmp_path):
    journal = tmp_path / "out.json.unfinished"
    with (
        pytest.raises(ZeroDivisionError),
        destination(Format("json"), str(tmp_path / "out.json"), ["a", "b", "c"], [], False) as write,
    ):
        for count, name in enumerate("ab", 1):
            write(name, TRANSCRIPT)
            assert len(journal.read_text().splitlines()) == count
        raise ZeroDivisionError
    assert [json.loads(line)["input"] for line in journal.read_text().splitlines()] == ["a", "b"]
    assert list(tmp_path.iterdir()) == [journal]


@pytest.mark.parametrize("format_name", ["text", "srt"])
def test_results_go_to_standard_output_if_the_disk_is_full(tmp_path, monkeypatch, capsys, format_name):
    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    with (
        pytest.raises(SignscribeError, match="No space"),
        destination(Format(format_name), str(tmp_path / "out.x"), ["a"], [], False) as write,
    ):
        write("a", TRANSCRIPT)
    assert capsys.readouterr().out.split() == ["a", "0.00", "1.00", "1.00", "A"]
    assert not list(tmp_path.iterdir())
