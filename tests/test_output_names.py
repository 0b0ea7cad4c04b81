"""The names of the files that `extract` and `transcribe` write for each input."""

import shutil
from itertools import product
from pathlib import Path

import pytest
from helpers import save_frames
from hypothesis import given, settings
from hypothesis import strategies as st

from signscribe import SignscribeError, Transcript
from signscribe.cli.transcribing import destination
from signscribe.core.naming import name_recordings
from signscribe.delivery.saving import Format
from signscribe.features import export


def get_names(sources):
    return name_recordings([Path(source) for source in sources], lambda path: path.stem)


def list_files(directory):
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["x/a.mp4", "y/b.mp4"], ["a", "b"]),
        (["s/HI/1.mp4", "s/HI/2.mp4", "s/BYE/1.mp4"], ["HI/1", "HI/2", "BYE/1"]),
        (["a.mp4", "x/A.mp4"], ["a", "x/A"]),
        (["a.mp4", "a.mov", "b.mp4"], ["a.mp4", "a.mov", "b"]),
        (["x/../a/1.mp4", "b/1.mp4"], ["a/1", "b/1"]),
    ],
)
def test_layout_is_kept_only_if_stems_collide(sources, expected):
    assert get_names(sources) == expected


def test_repeated_input_is_refused_without_renaming_the_others():
    first, other, second = get_names(["x/a.mp4", "y/b.mp4", "x/a.mp4"])
    assert (type(first), other, type(second)) == (SignscribeError, "b", SignscribeError)


SOURCES = list(map("".join, product(["", "../", "a/", "A/", "a/b/"], ["a", "A", "a.mp4"], [".mp4", ".mov"])))


@settings(max_examples=50)
@given(st.lists(st.sampled_from(SOURCES), max_size=6))
def test_names_are_distinct_relative_and_independent_of_order(sources):
    names = [name if isinstance(name, str) else None for name in get_names(sources)]
    assert names == [name if isinstance(name, str) else None for name in get_names(sources[::-1])][::-1]
    valid_names = [name.casefold() for name in names if name]
    assert len(set(valid_names)) == len(valid_names)
    assert not any(Path(name).is_absolute() or ".." in Path(name).parts for name in valid_names)


def test_extract_keeps_phoenix_layout_and_resumes(frames, tmp_path, monkeypatch):
    sources = [tmp_path / "dev" / name / "1" for name in ("monday", "tuesday")]
    sources[0].parent.mkdir(parents=True)
    save_frames(sources[0], frames[30:32])
    shutil.copytree(*sources)
    options = {"fps": 25, "person": "auto", "region": None, "resume": True, "overwrite": False}
    paths = list(export.extract_all(sources, tmp_path / "out", **options))
    assert list_files(tmp_path / "out") == ["monday/1.pose", "tuesday/1.pose"]
    monkeypatch.setattr(export, "track", None)
    assert list(export.extract_all(sources[::-1], tmp_path / "out", **options)) == paths[::-1]


@pytest.mark.parametrize(
    ("sources", "expected"),
    [(["HI/1.mp4", "BYE/1.mp4"], ["BYE/1.vtt", "HI/1.vtt"]), (["dev/a/1", "dev/b/1"], ["a.vtt", "b.vtt"])],
)
def test_transcribe_writes_one_file_per_input(tmp_path, sources, expected):
    with destination(Format("vtt"), str(tmp_path), sources, [], False) as write:
        for source in sources:
            write(source, Transcript(()))
    assert list_files(tmp_path) == expected
