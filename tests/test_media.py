import os
import wave
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from helpers import encode, save_frames

from signscribe import SignscribeError
from signscribe.core.types import Clip
from signscribe.features.resampling import Metronome
from signscribe.media import opening, read_frames


def marked(count=30):
    """Pictures that grow brighter, with a red top left corner."""
    pictures = (
        np.zeros((count, 48, 64, 3), np.uint8) + (np.arange(count, dtype=np.uint8) * 2)[:, None, None, None]
    )
    pictures[:, :16, :16] = (255, 0, 0)
    return list(pictures)


def read(path, **options):
    return [(frame.time, frame.pixels()) for frame in read_frames(Clip(path, **options))]


def assert_same(found, pictures):
    assert found.shape == pictures.shape
    assert np.abs(found.astype(int) - pictures).mean() < 6


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.ts", "libx264"),
        ("a.avi", "libx264"),
        ("a.avi", "mpeg4"),
        ("a.webm", "libvpx"),
    ],
)
def test_containers_give_every_frame_at_its_time(tmp_path, name, codec):
    frames = read(encode(tmp_path / name, marked(), codec=codec))
    assert [time for time, _ in frames] == pytest.approx(np.arange(30) / 30, abs=1e-3)
    assert_same(np.array([pixels for _, pixels in frames]), np.array(marked()))


def test_a_stream_without_timestamps_uses_the_rate_given(tmp_path):
    frames = read(encode(tmp_path / "a.h264", marked()), fps=10)
    assert [time for time, _ in frames] == pytest.approx(np.arange(30) / 10)


def test_a_variable_rate_keeps_its_times(tmp_path):
    times = np.cumsum([0, *np.random.default_rng(0).uniform(0.01, 0.3, 29)])
    assert [time for time, _ in read(encode(tmp_path / "a.mp4", marked(), times))] == pytest.approx(
        times, abs=1e-3
    )


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_are_shown_as_the_file_says(tmp_path, turns, mirrored):
    stored = [np.rot90(picture[:, ::-1] if mirrored else picture, -turns) for picture in marked(3)]
    path = encode(
        tmp_path / "a.mp4",
        stored,
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    assert_same(read(path)[0][1], marked()[0])


def test_wide_pixels_become_square(tmp_path):
    def squeeze(stream):
        stream.cctx.sample_aspect_ratio = Fraction(2)

    path = encode(tmp_path / "a.mp4", [picture[:, ::2] for picture in marked(3)], prepare=squeeze)
    assert_same(read(path)[0][1], marked()[0])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
def test_a_span_keeps_the_clock_of_the_recording(tmp_path, name):
    frames = read(encode(tmp_path / name, marked(120), rate=5), start=20, end=21)
    assert [time for time, _ in frames] == pytest.approx([20, 20.2, 20.4, 20.6, 20.8], abs=1e-3)
    assert frames[0][1][-1, -1, 0] == pytest.approx(200, abs=3)


def test_a_title_in_an_old_code_page_does_no_harm(tmp_path):
    path = encode(
        tmp_path / "a.avi", marked(), prepare=lambda stream: stream.metadata.update(title="Gebaerde")
    )
    assert b"Gebaerde" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Gebaerde", "Gebärden".encode("cp1252")))
    assert len(read(path)) == 30


def test_a_frame_folder_is_read_in_counting_order(tmp_path):
    folder = save_frames(tmp_path / "frames", marked(12))
    (folder / "._frame0.png").write_bytes(b"left by macOS")
    (folder / "notes.txt").write_text("not a frame")
    frames = read(folder, fps=4)
    assert [(time, pixels[-1, -1, 0]) for time, pixels in frames] == [(n / 4, 2 * n) for n in range(12)]
    with pytest.raises(SignscribeError, match="frames: it has no frame rate"):
        read(folder)


@pytest.mark.parametrize("name", ["0.jpg", "0.png"])
def test_half_a_picture_is_refused(tmp_path, frames, name):
    cv2.imwrite(str(tmp_path / name), frames[0])
    assert len(read(tmp_path, fps=25)) == 1
    os.truncate(tmp_path / name, (tmp_path / name).stat().st_size // 2)
    with pytest.raises(SignscribeError, match=f"{name}: .*damaged"):
        read(tmp_path, fps=25)


@pytest.mark.parametrize("name", ["http:clip.mp4", "100%d.mp4", "-a b'ü.mp4"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    encode(tmp_path / "a.mp4", marked()).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert len(read(type(tmp_path)(name))) == 30


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})]
)
def test_a_truncated_video_is_refused(tmp_path, frames, name, options):
    path = encode(tmp_path / name, frames[:60], **options)
    os.truncate(path, path.stat().st_size * 2 // 3)
    with pytest.raises(SignscribeError, match=f"{name}: it is truncated"):
        read(path)


def test_sound_that_outlasts_the_picture_is_no_truncation(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        video, audio = (
            container.add_stream("libx264", 30, width=64, height=48),
            container.add_stream("flac", 8000, layout="mono"),
        )
        for picture in marked():
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.int16), "s16", "mono")
        sound.sample_rate, sound.pts = 8000, 0
        container.mux([*video.encode(), *audio.encode(sound), *audio.encode()])
    assert len(read(tmp_path / "a.mkv")) == 30


def test_what_is_not_a_video_is_refused_by_name(tmp_path):
    with wave.open(os.fspath(tmp_path / "voice.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    (tmp_path / "notes.txt").write_text("some words\n" * 500)
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "folder").mkdir()
    causes = {
        "voice.wav": "only audio",
        "notes.txt": "no video",
        "empty.mp4": "not a video",
        "folder": "no pictures",
        "absent.mp4": "No such file",
    }
    for name, cause in causes.items():
        with pytest.raises(SignscribeError, match=f"{name}: .*{cause}"):
            read(tmp_path / name, fps=25)


def test_limits_are_refused(tmp_path, monkeypatch):
    with pytest.raises(SignscribeError, match="limit of 6 hours"):
        read(encode(tmp_path / "long.mkv", marked(2), [0, 7 * 3600]))
    monkeypatch.setattr(opening, "MAX_PIXELS", 1000)
    with pytest.raises(SignscribeError, match="64×48 is past the limit"):
        read(encode(tmp_path / "a.mp4", marked(2)))


@pytest.mark.parametrize(("rate", "suffix", "start"), [(30, "mp4", 0), (60, "mkv", 0.21), (25, "mov", 1.3)])
def test_skipping_needless_frames_changes_no_time_and_no_wanted_picture(
    frames, tmp_path, rate, suffix, start
):
    clip = Clip(encode(tmp_path / f"a.{suffix}", [f[::4, ::4] for f in frames], rate=rate), start)
    beat, repeated = Metronome(15), 0
    for whole, thrifty in zip(read_frames(clip), read_frames(clip, beat.together), strict=True):
        same = np.array_equal(whole.pixels(), thrifty.pixels())
        assert (whole.time, whole.end) == (thrifty.time, thrifty.end)
        assert not beat.due(whole.time) or same
        repeated += not same
    assert repeated > 3
