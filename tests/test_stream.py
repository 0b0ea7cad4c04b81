"""Streams, and `live` on a file and on a stand-in for a camera."""

import json
import time
from dataclasses import astuple, replace
from itertools import pairwise

import cv2
import numpy as np
import pytest
from helpers import SENTENCE, as_features, command, named
from hypothesis import given, settings
from hypothesis import strategies as st

from signscribe import Sign, SignscribeError, Transcript
from signscribe.core.types import Clip, Timing
from signscribe.decoding.language import LanguageModel
from signscribe.decoding.segments import PauseSegmenter
from signscribe.demo.motion import SIGNERS, perform
from signscribe.media import live, read_frames

ENDLESS = ["BALU", "JOMO", "KESA", "NIPE"] * 8


def assert_equal(found, expected):
    assert [astuple(sign)[:3] for sign in found] == [astuple(sign)[:3] for sign in expected]
    assert [sign.confidence for sign in found] == pytest.approx([s.confidence for s in expected], abs=0.002)


def recording(rate):
    """A sentence, a rest, nobody, and then signing that is too long to wait for its end."""
    first, second = (perform(signs, SIGNERS["fern"], 5, rate=rate, rest=1.5) for signs in (SENTENCE, ENDLESS))
    return np.concatenate([first.landmarks, first.landmarks[: round(2 * rate)] * np.nan, second.landmarks])


@settings(max_examples=6)
@given(st.sampled_from([10, 29.97, 120]), st.integers(2, 60), st.booleans(), st.integers(0, 99))
def test_any_chunking_gives_the_whole_recordings_signs(model, rate, chunks, with_bigram, seed):
    if with_bigram:
        model = replace(
            model,
            decoder=replace(model.decoder, language=LanguageModel.estimate([[1, 2, 3], [4, 2]], 0.5, 0)),
        )
    features = as_features(recording(rate), rate)
    frames, stream, final = list(zip(features.values, features.times, strict=True)), model.stream(), []
    cuts = sorted(np.random.default_rng(seed).integers(0, len(frames), chunks))
    for first, stop in pairwise([0, *cuts, len(frames)]):
        final += stream.extend(frames[first:stop]).final
    final += stream.finish().final
    assert len(final) >= len(ENDLESS)
    assert_equal(final, model.recognize(features))
    assert stream.transcript.signs == tuple(final)


def test_a_sign_shows_soon_and_is_final_after_a_pause(model):
    performance, stream = perform(SENTENCE, SIGNERS["fern"], 5, rest=4), model.stream()
    updates = [stream.push(xy, index / 30) for index, xy in enumerate(performance.landmarks)]
    for count, sign in enumerate(performance.signs, 1):
        shown = next(
            one for one in updates if [s.gloss for s in one.provisional[:count]] == named(SENTENCE[:count])
        )
        assert shown.time < sign.end + 0.4
    (settled,) = [update for update in updates if update.final]
    assert ([sign.gloss for sign in settled.final], settled.provisional) == (named(SENTENCE), ())
    assert stream.finish().final == ()


def test_pictures_give_what_their_file_gives(model, video):
    stream = model.stream()
    for frame in read_frames(Clip(video)):
        stream.push(frame.pixels(), frame.time)
    stream.finish()
    assert stream.transcript.glosses == named(SENTENCE)
    assert_equal(stream.transcript, model.transcribe(video))


def test_bad_frames_are_refused_and_lose_nothing(model, performance):
    stream = model.stream()
    stream.extend((xy, index / 30) for index, xy in enumerate(performance.landmarks))
    for frame, moment, cause in (
        (performance.landmarks[0], 0, "Times must"),
        (np.zeros((9, 9)), 99, r"\(93, 2\)"),
    ):
        with pytest.raises(SignscribeError, match=cause):
            stream.push(frame, moment)
    stream.finish()
    assert stream.transcript.glosses == named(SENTENCE)
    with pytest.raises(SignscribeError, match="finished"):
        stream.push(performance.landmarks[0], 100)


@given(st.integers(0, 2**31), st.floats(0, 1), st.integers(1, 50))
def test_segments_hold_every_score_once_and_are_never_long(seed, blank, chunk):
    timing, rng = Timing(2, 4, 0, 2, True), np.random.default_rng(seed)
    log_probs, frames = (np.eye(2)[(rng.random(count) > blank).astype(int)] for count in (400, 796))
    whole, pieces, segments = PauseSegmenter(timing, 15, 2, 1), PauseSegmenter(timing, 15, 2, 1), []
    for step in range(0, 400, chunk):
        segments += pieces.add(
            log_probs[step : step + chunk], frames[max(0, 2 * step - 4) : max(0, 2 * (step + chunk) - 4)]
        )
    assert [one[:2] for one in segments] == [one[:2] for one in whole.add(log_probs, frames)]
    assert np.array_equal(np.concatenate([one.timing_scores for one in (*segments, pieces.open)]), frames)
    assert max(len(one.log_probs) for one in (*segments, pieces.open)) <= 300


def test_a_transcript_is_divided_at_pauses():
    signs = (Sign("A", 0, 1, 1), Sign("B", 1.5, 2, 1), Sign("C", 3.5, 4, 1))
    assert (Transcript(signs).sentences, Transcript(()).sentences) == ([signs[:2], signs[2:]], [])


class Camera:
    """Gives its pictures at its own clock's 30 a second, as fast as they are taken, and is then unplugged."""

    def __init__(self, pictures, monkeypatch):
        self.pictures, self.count, self.released = pictures, 0, False
        monkeypatch.setattr(cv2, "VideoCapture", lambda number: self)
        monkeypatch.setattr(live, "perf_counter", lambda: self.count / 30)

    def set(self, *_):
        pass

    def read(self):
        self.count += 1
        return (
            (True, self.pictures[self.count - 1][..., ::-1])
            if self.count <= len(self.pictures)
            else (False, None)
        )

    def release(self):
        self.released = True


def test_an_unplugged_camera_is_named_and_its_glosses_are_kept(model, frames, monkeypatch):
    camera, final = Camera(frames, monkeypatch), []
    monkeypatch.setattr(live, "_BACKLOG", 100)
    with pytest.raises(SignscribeError, match="Camera 0 stopped after"):
        for update in model.stream().watch(0):
            final += update.final
    assert ([sign.gloss for sign in final], camera.released) == (named(SENTENCE), True)
    Camera([], monkeypatch)
    with pytest.raises(SignscribeError, match="Camera 3 gives no picture"):
        next(model.stream().watch(3))


def test_a_frozen_camera_is_named(frames, monkeypatch):
    camera, thawed = Camera(frames, monkeypatch), live.Event()
    read = camera.read
    camera.read = lambda: (camera.count < 2 or thawed.wait(30)) and read()
    monkeypatch.setattr(live, "_FROZEN", 0.1)
    with pytest.raises(SignscribeError, match="has given no picture for"):
        list(live.live_frames("0", None, live.Event()))
    thawed.set()


def test_a_slow_reader_misses_frames_and_does_not_fall_behind(frames, monkeypatch):
    camera, times = Camera(frames[:90], monkeypatch), []
    with pytest.raises(SignscribeError):
        for frame in live.live_frames("0", None, live.Event()):
            while not camera.released:
                time.sleep(0.01)
            times.append(frame.time)
    assert times[1] >= times[-1] - 0.25 and times[-1] == pytest.approx(89 / 30)


def test_the_command_plays_a_file_and_saves_its_glosses(model_folder, video, tmp_path):
    no_drops = "from signscribe.media import live; live._BACKLOG = 100"
    result = command(
        "live", model_folder, "--source", video, "--json", "--out", tmp_path / "a.srt", before=no_drops
    )
    updates = [json.loads(line) for line in result.stdout.splitlines()]
    assert [sign["gloss"] for update in updates for sign in update["final"]] == named(SENTENCE)
    assert [sign["gloss"] for sign in updates[0]["provisional"]] == named(SENTENCE[:1])
    assert (tmp_path / "a.srt").read_text(encoding="utf-8").splitlines()[2::4] == named(SENTENCE)
