"""`prepare folders` on clips that their file names label, on GIFs and on per-frame `.npy` files."""

import numpy as np
import pytest
from PIL import Image

import signscribe
from signscribe import SignscribeError
from signscribe.core.types import Clip
from signscribe.features.cache import CachedClip
from signscribe.features.kinds import ArrayFeatures
from signscribe.formats.arrays import stack_frame_arrays
from signscribe.media import read_frames


def prepare_entries(directory, names=(), **options):
    for path in (directory / "source" / name for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return signscribe.prepare("folders", directory / "source", directory / "corpus.csv", **options).entries


@pytest.mark.parametrize(
    "expected",
    [
        {"DA/DAY-100.mp4": "DAY", "DA/DAY-100_small.mp4": None, "DA/DANCE-B-7.mp4": "DANCE-B"},
        {"NGT/CO/COVID-19-204.mp4": "COVID-19", "NGT/A-/A-5.mp4": "A", "NGT/GO/GOOD-6.mp4": "GOOD"},
        {"A/A-ana-1.mp4": "A", "B/B-ana-1.mp4": "B"},
        {"A/apple.mp4": "apple", "B/book.mp4": "book"},
        {"A/A_ana.mp4": "A", "A/Ana.mp4": "A", "B/B1.mp4": "B", "GO/GO-1.mp4": "GO", "GO/2.mp4": "GO"},
        {
            "HI.mp4": "HI",
            "HI (2).mp4": "HI",
            "HI_3.mov": "HI",
            "GO_take1.mp4": "GO",
            "COVID-19.mp4": "COVID-19",
        },
        {"DAY-100.mp4": "DAY", "NIGHT-101.mp4": "NIGHT"},
        {"0417-APPLE.mp4": "APPLE", "0952-BOOK.mp4": "BOOK"},
        {"videos/train/HI.mp4": "HI", "videos/test/GO.mp4": "GO"},
        {"HI/1.gif": "HI", "GO/1.mp4": "GO", "GO/1.gif": None},
        {"HI.gif": "HI", "GOOD DAY.GIF": "GOOD DAY"},
    ],
)
def test_glosses_come_from_the_names(tmp_path, expected):
    entries = prepare_entries(tmp_path, expected)
    assert {entry.id: entry.glosses[0] for entry in entries} == {
        name: gloss for name, gloss in expected.items() if gloss
    }


@pytest.mark.parametrize(
    "template", ["test/signer1/{}.mp4", "test/{}_signer1_take2.mp4", "test/signer1-{}.mp4"]
)
def test_named_clips_keep_their_signer_and_split(tmp_path, template):
    entries = prepare_entries(tmp_path, map(template.format, ("GO", "HI")))
    assert [(entry.glosses, entry.signer, entry.split) for entry in entries] == [
        (["GO"], "signer1", "test"),
        (["HI"], "signer1", "test"),
    ]


@pytest.mark.parametrize("stems", [("IMG_0001", "IMG_0002"), ("1", "2"), ("take1", "take2")])
def test_serial_names_are_glosses_only_on_request(tmp_path, stems):
    with pytest.raises(SignscribeError, match="name no signs"):
        prepare_entries(tmp_path, [f"{stem}.mp4" for stem in stems])
    assert tuple(entry.glosses[0] for entry in prepare_entries(tmp_path, variant="name")) == stems


def test_gif_is_a_video_with_its_own_frame_times(tmp_path):
    (tmp_path / "source").mkdir()
    first, *others = (Image.new("L", (32, 32), 60 * index) for index in range(4))
    first.save(tmp_path / "source/HI.gif", save_all=True, append_images=others, duration=100, loop=0)
    (entry,) = prepare_entries(tmp_path)
    assert [frame.time for frame in read_frames(Clip(entry.path))] == pytest.approx([0, 0.1, 0.2, 0.3])


def test_preview_gif_does_not_replace_a_frame_directory(tmp_path):
    names = [f"HI/take1/{name}" for name in ("1.png", "2.png", "3.png", "preview.gif")]
    assert [entry.id for entry in prepare_entries(tmp_path, names, fps=25)] == ["HI/take1"]


@pytest.mark.parametrize(
    ("shape", "expected_count"), [((1662,), 4), ((1, 63), 4), ((543, 3), 4), ((30, 63), 12)]
)
def test_directory_of_frame_arrays_is_one_take(tmp_path, shape, expected_count):
    for name in ("GO/signer1", "GO/signer2", "HI/signer1", "HI/signer2"):
        (tmp_path / "source" / name).mkdir(parents=True)
        for index in range(3):
            np.save(tmp_path / "source" / name / f"{index}.npy", np.zeros(shape))
    entries = prepare_entries(tmp_path, fps=30)
    assert (len(entries), {entry.glosses[0] for entry in entries}) == (expected_count, {"GO", "HI"})


def test_directory_of_frame_arrays_is_read_as_one_clip_in_numeric_order(tmp_path):
    for index in range(12):
        np.save(tmp_path / f"{index}.npy", np.full(4, index))
    features = CachedClip.of(Clip(tmp_path, fps=30), ArrayFeatures()).features()
    assert (features.values[:, 0].tolist(), features.end) == (list(range(12)), 0.4)


def test_frame_arrays_are_stacked_only_if_their_sizes_match(tmp_path):
    files = [tmp_path / f"{index}.npy" for index in range(2)]
    for index, file in enumerate(files):
        np.save(file, np.full((21, 3), index))
    np.testing.assert_array_equal(stack_frame_arrays(files), [[0] * 63, [1] * 63])
    for shape, expected_message in ((5,), "5 values, but 0.npy has 63"), ((30, 63), "expected one frame"):
        np.save(files[1], np.zeros(shape))
        with pytest.raises(SignscribeError, match=expected_message):
            stack_frame_arrays(files)
