"""Reading boxes, scoring a detector, compressive tracking, and keeping two hands apart."""

import av
import cv2
import numpy as np
import pytest
import torch
from helpers import write_rows

from signscribe import SignscribeError
from signscribe.core.types import Clip
from signscribe.corpus.boxes import read_boxes
from signscribe.features.hands.compressive import CompressiveTracker
from signscribe.features.hands.detection import OUTPUTS, Detector, average_precision, overlaps
from signscribe.features.hands.finding import DetectedHands, HandFinder, without_face
from signscribe.features.hands.following import Sighting, follow
from signscribe.features.pictures.kinds import DetectorSettings
from signscribe.media import read_frames
from signscribe.networks.devices import runner
from signscribe.recognizer.encoders import detector_runner
from signscribe.training.lshan.box_batches import BoxBatcher
from signscribe.training.lshan.detector import DetectorJob
from signscribe.training.lshan.settings import HandSettings

HEADER = ("path", "xmin", "ymin", "xmax", "ymax", "split")
NOTHING = np.zeros((0, 4))


def centre_errors(found, truth):
    return np.linalg.norm((found - truth).reshape(*found.shape[:-1], 2, 2).mean(-2), axis=-1)


def picture(path, box=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.zeros((60, 80, 3), np.uint8)
    if box:
        pixels[box[1] : box[3], box[0] : box[2]] = 255
    av.VideoFrame.from_ndarray(pixels, format="rgb24").save(path)


def test_a_table_gives_each_picture_its_boxes(tmp_path):
    picture(tmp_path / "a.png")
    picture(tmp_path / "b.png")
    rows = [("a.png", 1, 2, 30, "40,5", ""), ("b.png", "", "", "", "", "Val"), ("a.png", 5, 6, 7, 8, "train")]
    found = read_boxes(write_rows(tmp_path / "boxes.csv", [HEADER, *rows, rows[0]]))
    assert [(one.path.name, one.boxes, one.split) for one in found] == [
        ("a.png", [[1, 2, 30, 40.5], [5, 6, 7, 8]], "train"),
        ("b.png", [], "dev"),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("a.png", 9, 2, 3, 4, ""), "xmin must be less than xmax"),
        (("a.png", 1, 2, "inf", 4, ""), "must be four numbers"),
        (("a.png", 1, "", 3, 4, ""), "must be four numbers"),
        (("a.png", 0.1, 0.2, 0.5, 0.6, ""), "in pixels"),
        (("gone.png", 1, 2, 3, 4, ""), "gone.png"),
        (("a.png", 1, 2, 3, 4, "test"), "in both train and test"),
    ],
)
def test_a_bad_box_is_refused_by_row(tmp_path, row, message):
    picture(tmp_path / "a.png")
    with pytest.raises(SignscribeError, match=f"row 3: .*{message}"):
        read_boxes(write_rows(tmp_path / "boxes.csv", [HEADER, ("a.png", 1, 2, 3, 4, ""), row]))


def test_voc_gives_the_hands_of_pictures_whose_parts_are_marked(tmp_path):
    def element(tag, name, inner=""):
        edges = "<xmin>11</xmin><ymin>21</ymin><xmax>30</xmax><ymax>40</ymax>"
        return f"<{tag}><name>{name}</name><bndbox>{edges}</bndbox>{inner}</{tag}>"

    bodies = {
        "1": element("object", "person", element("part", "head") + element("part", "hand")),
        "2": element("object", "person"),
        "3": element("object", "person", element("part", "foot")),
        "4": element("object", "Hand"),
        "unlisted": element("object", "hand"),
    }
    (tmp_path / "Annotations").mkdir()
    (tmp_path / "ImageSets/Layout").mkdir(parents=True)
    (tmp_path / "ImageSets/Layout/trainval.txt").write_text("1.png\n2\n3\n4\n5\n")
    (tmp_path / "ImageSets/Layout/val.txt").write_text("4  1\n\n")
    for name, body in bodies.items():
        picture(tmp_path / f"JPEGImages/{name}.png")
        text = f"<annotation><filename>{name}.png</filename>{body}</annotation>"
        (tmp_path / f"Annotations/{name}.xml").write_text(text)
    assert [(one.path.stem, one.boxes, one.split) for one in read_boxes(tmp_path)] == [
        ("1", [[10, 20, 30, 40]], "train"),
        ("3", [], "train"),
        ("4", [[10, 20, 30, 40]], "dev"),
    ]
    (tmp_path / "Annotations/5.xml").write_text("<annotation><object>")
    with pytest.raises(SignscribeError, match=r"5\.xml: it is malformed XML"):
        read_boxes(tmp_path)


def test_augmented_boxes_stay_on_their_hands(tmp_path):
    picture(tmp_path / "a.png", (10, 30, 40, 45))
    pictures = read_boxes(write_rows(tmp_path / "boxes.csv", [HEADER, ("a.png", 10, 30, 40, 45, "")]))
    batch, checked = next(BoxBatcher(pictures, 128, 40).batches(1, np.random.default_rng(0))), 0
    for pixels, boxes in zip(batch.pictures.numpy(), batch.boxes.numpy(), strict=True):
        if boxes[0].any():
            left, top, width, height = cv2.boundingRect(np.uint8(pixels.max(-1) > 135))
            assert boxes[0] == pytest.approx([left, top, left + width, top + height], abs=2.5)
            checked += 1
    assert checked > 25


def test_average_precision_counts_a_second_box_on_one_hand_as_wrong():
    a, b, elsewhere = [0, 0, 10, 10], [20, 0, 30, 10], [50, 50, 60, 60]
    found = [(np.array([a, [1, 0, 11, 10], b]), np.array([0.9, 0.8, 0.6])), (np.array([elsewhere]), [0.7])]
    assert average_precision(found, [np.array([a, b, elsewhere]), NOTHING]) == pytest.approx((1 + 2 / 4) / 3)
    assert average_precision([(NOTHING, [])], [np.array([a])]) == 0


def test_a_detector_gives_one_box_a_hand_in_the_pictures_own_pixels():
    def run(square):
        assert square.shape == (1, 64, 64, 3)
        return {
            "boxes": np.array([[0, 40, 9, 60], [7, 8, 15, 40], [9.5, 8, 17.5, 40]]),
            "scores": np.array([0.9, 0.6, 0.4]),
        }

    boxes, scores = Detector(64, run)(np.zeros((128, 256, 3), np.uint8))
    assert (boxes.round(3).tolist(), scores.tolist()) == ([[32, 32, 64, 128]], [0.6])


def test_the_tracker_follows_david(shared):
    truth = np.loadtxt(shared / "tracking/david.txt", delimiter=",")
    truth = np.hstack([truth[:, :2], truth[:, :2] + truth[:, 2:]]) - 1
    frames = list(read_frames(Clip(shared / "tracking/david.webm")))[299:]
    first, *later = (cv2.cvtColor(frame.pixels(), cv2.COLOR_RGB2GRAY) for frame in frames)
    # One slip can send a whole run astray, and rounding differs between processors.
    trackers = [CompressiveTracker(first, truth[0], seed) for seed in range(3)]
    found = np.array([[tracker.push(grey) for grey in later] for tracker in trackers])
    assert np.median(centre_errors(found, truth[1:])) <= 20


@pytest.mark.parametrize("box", [(0, 0, 20, 20), (-9, 15, 5, 90), (-5, -5, 99, 99), (10, 10, 11, 11)])
def test_the_tracker_stays_put_and_inside_a_featureless_picture(box):
    grey = np.full((30, 40), 80, np.uint8)
    tracker = CompressiveTracker(grey, np.array(box))
    first, second = tracker.push(grey), tracker.push(grey)
    assert first.tolist() == second.tolist() == first.clip(0, [40, 30, 40, 30]).tolist()


def test_a_hand_is_kept_through_stretches_without_detections(performance, frames, video):
    truth, shown = performance.hand_boxes, iter(range(len(frames)))
    withheld = np.arange(len(frames)) % 20 >= 8

    class Fitful:
        def __call__(self, pixels):
            index = next(shown)
            boxes = NOTHING if withheld[index] else truth[index, :: -1 if index % 2 else 1]
            return boxes, np.ones(len(boxes))

    found = DetectedHands(Fitful(), 30, "").measure(Clip(video)).values
    assert (found[~withheld] == truth[~withheld]).all()
    sizes, stale = (
        (truth[..., 2:] - truth[..., :2]).max(-1),
        truth.take(np.arange(len(frames)) // 20 * 20 + 7, 0, mode="clip"),
    )
    kept = (centre_errors(found, truth) < sizes / 2)[withheld].mean()
    assert kept >= 0.85
    assert kept > (centre_errors(stale, truth) < sizes / 2)[withheld].mean() + 0.1


def test_hands_get_their_sides_by_position_and_keep_them_when_they_cross():
    def box(x, y):
        return [x, y, x + 10, y + 10]

    pixels = np.zeros((100, 200, 3), np.uint8)
    seen = [NOTHING, [box(120, 10)]] + [[box(150 - 5 * n, 60), box(120 + 5 * n, 10)] for n in range(9)]
    left, right = follow(Sighting(pixels, np.array(boxes), 100) for boxes in seen).transpose(1, 0, 2)
    assert np.isnan(right[0]).all() and np.isnan(left[:2]).all()
    assert (right[1:, 1] == 10).all() and (left[2:, 1] == 60).all()
    assert left[-1, 0] < right[-1, 0]


def test_without_a_detector_the_boxes_come_from_landmarks(performance, video):
    found = HandFinder(without_face(5))(Clip(video))
    pairs = zip(found.values, performance.hand_boxes[np.rint(found.times * 30).astype(int)], strict=True)
    assert np.nanmedian([overlaps(ours, truth).diagonal() for ours, truth in pairs], axis=0).min() > 0.5


def test_an_exported_detector_finds_nothing_after_finding_something():
    torch.manual_seed(0)
    job = DetectorJob(HandSettings(network=DetectorSettings("test_resnet", 64, 32)), "none")
    bright = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    grey, judge = np.full_like(bright, 120), job.network.judge.box_predictor.cls_score
    # Make its only evidence for a hand what the bright picture has and the grey one lacks.
    seen, in_torch = [], Detector(64, runner(job.network, OUTPUTS))
    with judge.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].clone())):
        in_torch(bright), in_torch(grey)
    direction = torch.nn.functional.normalize(seen[0].mean(0) - seen[1].mean(0), dim=0)
    high, low = ((one @ direction).max() for one in seen)
    with torch.no_grad():
        judge.weight.copy_(torch.stack([0 * direction, 20 * direction / (high - low)]))
        judge.bias.copy_(torch.stack([10 * (high + low) / (high - low), 0 * low]))
    exported = Detector(64, detector_runner(job.graph()))
    for detector in (in_torch, exported):
        assert [len(detector(one)[0]) > 0 for one in (bright, grey)] == [True, False]
