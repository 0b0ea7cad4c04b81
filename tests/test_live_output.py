"""`live --out` writes signs as they become final, and the file is valid after every write."""

import json
import signal
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import SENTENCE, command, named, tiers_of

from signscribe import Sign, Transcript
from signscribe.core.files import OutputConflictError
from signscribe.core.types import Clip
from signscribe.delivery.incremental import LiveWriter
from signscribe.delivery.saving import Format
from signscribe.formats.replacing import claim

EMPTY = Transcript((), clip=Clip(Path("camera-0")))
SIGNS = [Sign(gloss, index, index + 0.5, 0.9) for index, gloss in enumerate(["A", "1", "Ä<b>", '"]}', "=B"])]
APPENDABLE_SUFFIXES = ["txt", "json", "csv", "ctm", "srt", "vtt"]


def create_writer(path, overwrite=False):
    return LiveWriter(Format.chosen(None, path, None, False), "camera-0", claim(path, overwrite), EMPTY)


def get_transcript(sign_count):
    return replace(EMPTY, signs=tuple(SIGNS[:sign_count]))


def get_expected_bytes(path, sign_count):
    format_ = Format.chosen(None, path, None, False)
    return format_.format_file("camera-0", get_transcript(sign_count), path.parent).encode()


@pytest.mark.parametrize("suffix", APPENDABLE_SUFFIXES)
def test_file_is_complete_after_every_update(tmp_path, suffix):
    (path := tmp_path / f"out.{suffix}").write_text("an earlier result")
    writer = create_writer(path, overwrite=True)
    for start, stop in [(0, 1), (1, 1), (1, 2), (2, 4), (4, 5)]:
        writer.add(SIGNS[start:stop], stop)
        assert path.read_bytes() == get_expected_bytes(path, stop)
    writer.finish(get_transcript(5))
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], get_expected_bytes(path, 5))


def test_eaf_is_rewritten_as_signs_become_final(tmp_path):
    writer = create_writer(path := tmp_path / "out.eaf")
    writer.add(SIGNS[:1], 1)
    writer.add(SIGNS[1:3], 1.001)
    assert max(map(len, tiers_of(path).values())) == 1
    writer.add([], 2)
    assert max(map(len, tiers_of(path).values())) == 3


@pytest.mark.parametrize("suffix", APPENDABLE_SUFFIXES)
def test_long_session_rewrites_the_file_at_most_twice(tmp_path, monkeypatch, suffix):
    writer, rewrite_sizes, write_bytes = create_writer(tmp_path / f"out.{suffix}"), [], Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", lambda path, data: rewrite_sizes.append(write_bytes(path, data)))
    for index in range(200):
        writer.add([replace(SIGNS[index % 5], start=index, end=index + 0.5)], index)
    assert len(rewrite_sizes) == 2


@pytest.mark.parametrize("written_sign_count", [0, 1, 5])
def test_file_saved_by_the_user_is_never_changed(tmp_path, written_sign_count):
    writer = create_writer(path := tmp_path / "out.json")
    writer.add(SIGNS[:written_sign_count], 0)
    path.write_text("mine")
    for sign in SIGNS[written_sign_count:]:
        writer.add([sign], sign.end)
    with pytest.raises(OutputConflictError):
        writer.finish(get_transcript(5))
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {
        "out.json": b"mine",
        "out.conflict.json": get_expected_bytes(path, 5),
    }


def test_partial_write_leaves_a_valid_file_and_is_retried(tmp_path):
    resource = pytest.importorskip("resource")
    writer = create_writer(path := tmp_path / "out.json")
    writer.add(SIGNS[:1], 0)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 10, limits[1]))
    try:
        writer.add(SIGNS[1:2], 1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == get_expected_bytes(path, 1)
    writer.add(SIGNS[2:], 2)
    assert path.read_bytes() == get_expected_bytes(path, 5)


def test_killed_command_leaves_its_final_signs(model_folder, tmp_path):
    kill_after_first_sentence = f"""
import os, signal
from signscribe import Sign
from signscribe.recognizer.stream import Stream, Update
def watch(*_, **__):
    for index, gloss in enumerate({named(SENTENCE)}):
        yield Update(index + 1, (Sign(gloss, index, index + 1, 1),))
    os.kill(os.getpid(), signal.SIGKILL)
Stream.watch = watch
"""
    result = command("live", model_folder, "--out", tmp_path / "a.json", before=kill_after_first_sentence)
    assert result.returncode == -signal.SIGKILL
    saved = json.loads((tmp_path / "a.json").read_bytes())
    assert [sign["gloss"] for sign in saved["glosses"]] == named(SENTENCE)
