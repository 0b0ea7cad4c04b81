"""Many spans of one recording."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import QUICK, encode, write_rows
from hypothesis import given, settings
from hypothesis import strategies as st

import signscribe
from signscribe import SignscribeError
from signscribe.core.types import Clip
from signscribe.features.spans import each_span
from signscribe.media import read_frames, reading


@pytest.fixture(scope="module", params=["mp4", "avi"])
def recording(request, tmp_path_factory):
    """Two minutes at 5 frames a second, each of its own shade."""
    pictures = [
        np.full((16, 16, 3), (index % 25 * 10, index // 25 * 10, 0), np.uint8) for index in range(600)
    ]
    return encode(tmp_path_factory.mktemp("long") / f"a.{request.param}", pictures, rate=5)


@pytest.fixture
def decoded(monkeypatch):
    """The path of each picture that is decoded."""
    paths, original = [], reading._packets

    def counted(path, *arguments):
        for packet in original(path, *arguments):
            paths.extend([path] * bool(packet.size))
            yield packet

    monkeypatch.setattr(reading, "_packets", counted)
    return paths


def seen(_, clip):
    try:
        return [(round(f.time, 3), round(f.end, 3), *f.pixels()[0, 0]) for f in read_frames(clip)]
    except SignscribeError as error:
        return str(error)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 1250), st.integers(1, 150)), min_size=2, max_size=12))
def test_spans_read_in_turn_are_the_spans_read_alone(recording, spans):
    clips = [Clip(recording, start / 10, (start + length) / 10) for start, length in spans]
    assert dict(each_span(seen, clips)) == {index: seen(index, clip) for index, clip in enumerate(clips)}


def test_overlapping_spans_in_any_order_decode_each_frame_once(recording, decoded):
    clips = [Clip(recording, start, start + 4) for start in range(117, -1, -3)]
    assert all(len(frames) >= 15 for _, frames in each_span(seen, clips))
    assert len(decoded) == 600


def test_a_truncated_recording_fails_only_where_it_stops(recording, tmp_path):
    cut = tmp_path / "cut.mkv"
    encode(cut, [frame.pixels() for frame in read_frames(Clip(recording))], rate=5)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    results = dict(
        each_span(seen, [replace(Clip(cut), start=start, end=start + 20) for start in range(0, 120, 20)])
    )
    assert len(results[0]) == 100
    assert all(isinstance(results[index], str) for index in (3, 4, 5))


def test_training_decodes_a_recording_once(frames, decoded, tmp_path):
    path = encode(tmp_path / "long.mp4", frames)
    rows = [
        ("path", "glosses", "start", "end"),
        *((path.name, "AB"[n % 2], n / 2, n / 2 + 0.7) for n in range(7)),
    ]
    signscribe.train(write_rows(tmp_path / "c.csv", rows), tmp_path / "model", settings=QUICK)
    assert 100 < len(decoded) <= len(frames)
