"""Interlacing, high dynamic range, changes of shape, colour tags, and files that are not video."""

import pickle
import struct
import zlib

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorTrc
from helpers import encode, save_frames

from signscribe import SignscribeError
from signscribe.core.types import Clip
from signscribe.features.kinds import ArrayFeatures, LandmarkFeatures
from signscribe.media import read_frames, write_video
from signscribe.media.deinterlacing import is_combed
from signscribe.media.exposure import brighten
from signscribe.media.tone_mapping import tone_map


def read_images(path, **options):
    return [frame.pixels() for frame in read_frames(Clip(path, fps=25), **options)]


def measure_difference(image, expected):
    return np.abs(image.astype(int) - expected).mean()


def test_combed_video_shows_one_moment(frames, tmp_path):
    first_field, second_field = frames[14], frames[18]
    woven = first_field.copy()
    woven[1::2] = second_field[1::2]
    (image,) = read_images(save_frames(tmp_path / "frames", [woven]))
    moved = np.abs(first_field.astype(int) - second_field).max(-1) > 60
    assert measure_difference(image[moved], first_field[moved]) < 0.4 * measure_difference(
        woven[moved], first_field[moved]
    )


def test_progressive_images_and_text_are_not_taken_for_combed(frames):
    captioned = cv2.putText(
        frames[0].copy(), "EEE BREAKING NEWS", (5, 400), cv2.FONT_HERSHEY_PLAIN, 1, (255,) * 3
    )
    assert not any(map(is_combed, [captioned, *frames[::10], frames[0][:3, :1]]))


# ITU-R BT.2408 gives these signal levels for an 18% grey card and for white paper.
@pytest.mark.parametrize(
    ("transfer", "grey_signal", "white_signal"),
    [(ColorTrc.ARIB_STD_B67, 0.38, 0.75), (ColorTrc.SMPTE2084, 0.38, 0.58)],
)
def test_hdr_video_gets_ordinary_levels(tmp_path, transfer, grey_signal, white_signal):
    def tag_as_hdr(stream):
        stream.codec_context.color_trc = transfer

    signals = np.rint(255 * np.array([0, grey_signal, white_signal, white_signal + 0.1])).astype(np.uint8)
    ramp = np.broadcast_to(signals.repeat(16)[None, :, None], (16, 64, 3))
    black, grey, white, highlight = read_images(encode(tmp_path / "a.mp4", [ramp], prepare=tag_as_hdr))[0][
        8, 8::16, 1
    ]
    assert (black, grey) == (0, pytest.approx(255 * (26 / 203) ** (1 / 2.4), abs=5))
    assert 225 < white < highlight
    skin = np.array([[[130, 115, 105]]], np.uint8)
    assert np.ptp(tone_map(skin, transfer)) > 1.5 * np.ptp(skin)


def test_a_change_of_shape_keeps_proportions(tmp_path):
    portrait, landscape = np.zeros((64, 32, 3), np.uint8), np.zeros((32, 64, 3), np.uint8)
    landscape[8:24, 24:40] = 255
    parts = [encode(tmp_path / f"{index}.h264", [image]) for index, image in enumerate((portrait, landscape))]
    (tmp_path / "joined.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    for path in (tmp_path / "joined.h264", save_frames(tmp_path / "frames", [portrait, landscape])):
        square = read_images(path)[1][..., 0] > 128
        assert (square.shape, square.any(0).sum(), square.any(1).sum()) == ((64, 32), 8, 8)
        assert read_images(path, fixed_size=False)[1].shape == landscape.shape


def test_written_video_is_tagged_with_the_matrix_that_encoded_it(tmp_path):
    green = np.full((32, 32, 3), (20, 200, 40), np.uint8)
    write_video(tmp_path / "a.mp4", [green], 25)
    with av.open(tmp_path / "a.mp4") as container:
        frame = next(container.decode(video=0))
        assert (frame.colorspace, frame.color_primaries, frame.color_trc, frame.color_range) == (1, 1, 1, 1)
    assert measure_difference(read_images(tmp_path / "a.mp4")[0], green) < 2


def test_only_dark_images_are_brightened(frames):
    on_black = np.zeros_like(frames[0])
    on_black[120:200, 210:290] = frames[0][120:200, 210:290]
    assert brighten(on_black) is on_black
    assert brighten(frames[0] // 12).mean() > 0.8 * frames[0].mean()


def test_valid_files_in_other_formats_are_called_unsupported(tmp_path):
    np.savez(tmp_path / "a.npz", keypoints=np.zeros((9, 9)))
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"keypoints": [0.0] * 99}))
    np.save(tmp_path / "a.npy", np.array([{"keypoints": 0}]))
    for name, config in (
        ("a.npz", LandmarkFeatures()),
        ("a.pkl", LandmarkFeatures()),
        ("a.npy", ArrayFeatures()),
    ):
        with pytest.raises(SignscribeError, match=f"{name}: unsupported format"):
            config.measure(Clip(tmp_path / name, fps=25))


@pytest.mark.parametrize("side", [9000, 20_000])
def test_an_oversized_png_is_past_the_limit(tmp_path, side):
    def pack_chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)
    chunks = header, b"IDAT" + zlib.compress(bytes(side * (side // 8 + 1)), 1), b"IEND"
    (tmp_path / "0.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(pack_chunk, chunks)))
    with pytest.raises(SignscribeError, match="past the limit of 8192×8192"):
        read_images(tmp_path)
