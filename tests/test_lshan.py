"""LS-HAN's C3D and its pictures, the stages of one `train` command, and the recogniser's edge cases."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import DETECTOR, as_features, encode, film, write_rows, write_squares
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace as changed

import signscribe
from signscribe import SignscribeError
from signscribe.core import points
from signscribe.core.types import Clip, Features, Vocabulary
from signscribe.demo.drawing import pictures
from signscribe.demo.motion import SIGNERS, perform
from signscribe.features.kinds import ArrayFeatures, LandmarkFeatures
from signscribe.features.pictures import extractor
from signscribe.features.pictures.clips import ClipExtractor
from signscribe.features.pictures.kinds import ClipFeatures
from signscribe.media import Frame
from signscribe.networks.lshan import LshanSettings
from signscribe.recognizer.attention import AttentionRecognizer
from signscribe.recognizer.encoders import build_c3d
from signscribe.recognizer.sentences import Rest, split_sentences
from signscribe.training.augmentation import AugmentationSettings, random_change
from signscribe.training.descent import Descent

TINY = {"features.size": 32, "features.channels": 2, "features.width": 16, "pretrain.batch_size": 2}
TINY |= {"pretrain.steps": 2, "network.latent": 4, "network.hidden": 4, "training.steps": 2}
TINY |= {"augmentation.views": 0, "training.batch_size": 2, "training.refit": False}


@pytest.fixture(autouse=True)
def _skip_curve_plots(monkeypatch):
    """Each exported stage would spend 0.4 s on a plot that no test in this module reads."""
    monkeypatch.setattr("signscribe.training.export.plot_curves", lambda *arguments: None)


def test_the_c3d_has_the_papers_layers():
    with torch.device("meta"):
        c3d = build_c3d(ClipFeatures())
        assert c3d(torch.zeros(32, 3, 227, 227, 3)).shape == (3, 4096)
        assert build_c3d(ClipFeatures(hands_only=True)).fc6.in_features == c3d.fc6.in_features // 2
    for stream, inputs in ((c3d.frames, 3), (c3d.hands, 6)):
        layers = [getattr(layer, "out_channels", getattr(layer, "kernel_size", None)) for layer in stream]
        cube = (2, 2, 2)
        assert [*filter(None, layers)] == [64, (1, 2, 2), 128, cube, 256, 256, cube, *[512, 512, cube] * 2]
        assert stream[0].weight.shape == (64, inputs, 3, 3, 3)


@pytest.mark.parametrize("hands_only", [False, True])
def test_each_part_reaches_the_feature_unless_it_reads_the_hands_alone(hands_only):
    torch.manual_seed(0)
    c3d = build_c3d(ClipFeatures(size=32, window=4, channels=4, width=64, hop=2, hands_only=hands_only))
    whole = torch.randint(256, (4, 3, 32, 32, 3))
    matters = [
        not torch.equal(c3d(whole), c3d(whole.index_fill(1, torch.tensor(part), 0))) for part in range(3)
    ]
    assert matters == [not hands_only, True, True]


def measured(kind, encode, frames, boxes):
    """With given boxes, from pictures at 10 frames a second."""
    stream = [Frame(n / 10, (n + 1) / 10, picture.copy) for n, picture in enumerate(frames)]
    found = Features(np.array([boxes] * len(frames), float), np.arange(len(frames)) / 10, len(frames) / 10)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(extractor, "read_frames", lambda clip: stream)
        patch.setattr(Clip, "require", lambda clip: None)
        return ClipExtractor(kind, encode, hands=lambda clip: found).measure(Clip(Path("a.mp4")))


@settings(max_examples=40)
@given(st.integers(1, 150), st.sampled_from([(16, 8), (4, 2), (5, 2), (4, 4), (32, 1)]))
def test_each_clip_is_centred_on_its_own_frames(count, sizes):
    window, hop = sizes
    frames = np.zeros((count, 32, 32, 3), np.uint8)
    frames[::2, 16:], frames[1::2, :16], frames[:, 0, 0, 0] = 200, 200, np.arange(count) + 1

    def numbers(pictures):
        return np.lib.stride_tricks.sliding_window_view(pictures[:, 0, 0, 0, 0], window)[::hop]

    kind = ClipFeatures(rate=10, size=32, window=window, hop=hop)
    features = measured(kind, numbers, frames, [[0, 0, 9, 9]] * 2)
    starts = np.arange(0, count, hop)
    assert (
        features.values == (starts[:, None] + np.arange(window) - (window - hop) // 2).clip(0, count - 1) + 1
    ).all()
    assert features.shown[:-1] == pytest.approx(np.c_[starts, (starts + hop).clip(max=count)] / 10)
    assert kind.absence(features) == ("nothing moves in it" if count == 1 else "")


def test_each_hand_has_its_own_patch_and_a_mirror_swaps_them():
    frame, kind, nowhere = np.zeros((64, 64, 3), np.uint8), ClipFeatures(rate=10, size=32), [np.nan] * 4
    frame[:32, 32:, 0], frame[32:, :32, 2] = 255, 255
    kept = []
    measured(
        kind, lambda parts: kept.append(parts) or np.ones((1, 1)), [frame], [[40, 8, 56, 24], [8, 40, 24, 56]]
    )
    assert kept[0][0, 1:].mean((1, 2)).tolist() == [[255, 0, 0], [0, 0, 255]]
    mirror = random_change(kind, AugmentationSettings(flip=1), np.random.default_rng(0))
    assert mirror(kept[0])[0, 1:].mean((1, 2)).tolist() == [[0, 0, 255], [255, 0, 0]]
    assert kind.absence(measured(kind, None, [frame, ~frame], [nowhere] * 2)) == "no hands were seen"


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("drawn"), [("path", "glosses", "split")]
    for number, signs in enumerate([("DEMI", "HUPA"), ("HUPA", "DEMI"), ("HUPA",)]):
        frames = list(pictures(perform(signs, SIGNERS["fern"], number, rate=8)))
        path = encode(folder / f"{number}.mp4", frames, rate=8)
        rows.append((path.name, " ".join(signs), "dev" if number == 2 else "train"))
    return write_rows(folder / "corpus.csv", rows)


def test_one_command_runs_every_stage_and_resumes_at_the_one_it_reached(drawn, tmp_path, monkeypatch):
    def train(name, latent=4, **options):
        chosen = TINY | {"pretrain.aligner_steps": 2, "network.latent": latent}
        return signscribe.train(drawn, tmp_path / name, recipe="lshan-small", settings=chosen, **options)

    original, rounds, stops = Descent.run, [], []

    def counted(self, *arguments):
        if stops and len(rounds) == stops[0]:
            raise KeyboardInterrupt(stops.pop(0))
        rounds.append(type(self._objective.network).__name__)
        return original(self, *arguments)

    monkeypatch.setattr(Descent, "run", counted)
    model = train("unbroken")
    assert rounds == ["DefaultNetwork"] * 2 + ["SignClassifier"] * 2 + ["LshanNetwork"] * 2
    stops += [7, 9, 11]
    # A setting of the last stage costs none of the earlier ones.
    for latent in (8, 6, 4):
        with pytest.raises(KeyboardInterrupt):
            train("broken", latent, resume=True)
    with pytest.raises(SignscribeError, match="--resume"):
        train("broken")
    with pytest.raises(SignscribeError, match=r"broken\.stages is from a run with another seed"):
        train("broken", resume=True, seed=1)
    train("broken", resume=True)
    assert rounds[6:] == rounds[:6]
    assert {path.name for path in tmp_path.iterdir()} == {"unbroken", "broken"}
    for name in ("weights.safetensors", "encoder.safetensors"):
        assert (tmp_path / "broken" / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()

    card = (tmp_path / "broken/README.md").read_text(encoding="utf-8")
    assert "boxes come from the landmark extractor, where" in card and "the default model cut" in card
    again = TINY | {"pretrain.model": str(tmp_path / "broken"), "network.relevance": np.float64(0.2)}
    signscribe.train(drawn, tmp_path / "again", recipe="lshan-small", settings=again)
    assert rounds[12:] == ["LshanNetwork"] * 2
    assert (tmp_path / "again/encoder.onnx").read_bytes() == (tmp_path / "broken/encoder.onnx").read_bytes()
    with pytest.raises(SignscribeError, match="Give a beam of 2 or more"):
        signscribe.load(tmp_path / "again", beam=np.int64(1), rerank=np.float64(0.5))
    nobody = model.transcribe(film(tmp_path / "squares.mp4", ["DEMI", "HUPA"]))
    assert (nobody.glosses, nobody.note) == ([], "no hands were seen")


def test_train_fits_and_fine_tunes_the_detector_first(tmp_path, monkeypatch, caplog):
    boxes = [str(write_squares(tmp_path, name)) for name in ("first", "second")]
    film(tmp_path / "a.mp4", ["DEMI", "HUPA"])
    corpus = write_rows(tmp_path / "corpus.csv", [("path", "glosses"), ("a.mp4", "DEMI HUPA")])
    signs = [("path", "glosses", "start", "end"), ("a.mp4", "DEMI", 0, 1.8), ("a.mp4", "HUPA", 1.8, 3.6)]
    chosen = TINY | DETECTOR | {"hands.boxes": boxes, "hands.steps": 1, "features.hands_only": True}
    chosen["pretrain.corpus"] = str(write_rows(tmp_path / "signs.csv", signs))
    monkeypatch.setattr("signscribe.features.hands.finding._SURE", 0)
    with caplog.at_level("INFO", "signscribe"):
        signscribe.train(corpus, tmp_path / "model", recipe="lshan-small", settings=chosen)
    stages = [message.split(": step")[0] for message in caplog.messages if ": step" in message]
    assert stages == ["Hand detector", "Fine-tuning the hand detector", "C3D", "C3D"]
    assert not any("AP50" in message for message in caplog.messages), "train must not read test pictures"
    card = (tmp_path / "model/README.md").read_text(encoding="utf-8")
    assert "on the hands alone" in card and "a Faster R-CNN on test_resnet" in card and "where" not in card


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("pretrain.corpus", "row 2: pretrain.corpus takes one gloss in a row"),
        ("hands.boxes", "it needs a header row with the columns path and xmin"),
        ("hands.detector", "hands.detector must be a file from train-hands"),
    ],
)
def test_a_wrong_file_for_a_stage_is_refused_before_any_training(drawn, tmp_path, setting, message):
    with pytest.raises(SignscribeError, match=message):
        signscribe.train(drawn, tmp_path / "model", recipe="lshan", settings={setting: str(drawn)})
    assert not list(tmp_path.iterdir())


def test_held_out_data_in_an_earlier_stage_is_noticed(drawn, tmp_path):
    signs = write_rows(
        tmp_path / "signs.csv", [("path", "glosses", "end"), (drawn.with_name("2.mp4"), "HUPA", 1)]
    )
    (warning,) = signscribe.check(
        drawn, recipe="lshan-small", settings={"pretrain.corpus": str(signs)}
    ).warnings
    assert str(warning) == "row 4: this dev clip is, in whole or part, the same as pretrain.corpus's row 2"
    boxes = write_squares(tmp_path)
    (tmp_path / "all.csv").write_text(boxes.read_text().replace(",test", ",train"))
    with pytest.raises(
        SignscribeError, match=r"frame12\.png is for training here, but is held out elsewhere"
    ):
        signscribe.train_hands([tmp_path / "all.csv", boxes], tmp_path / "d.safetensors", settings=DETECTOR)


def test_a_folder_in_the_place_of_the_stages_is_left_alone(drawn, tmp_path):
    (tmp_path / "model.stages").mkdir()
    with pytest.raises(SignscribeError, match="in the way"):
        signscribe.train(drawn, tmp_path / "model", recipe="lshan", overwrite=True)


def scripted(log_probs, **search):
    """A recogniser whose features are its distances, and whose decoder reads a table by position."""
    kind, network = ArrayFeatures(10, 3), LshanSettings(longest=60, **search)

    def run(features):
        return {"distances": features, "state": np.zeros((1, 1), int)}

    def step(labels, states):
        return {"log_probs": np.log(log_probs).take(states[:, 0], 0, mode="clip"), "next_states": states + 1}

    return AttentionRecognizer(kind, kind, network.timing, Vocabulary("AB"), run, network, step)


def test_times_follow_the_latent_path_and_reranking_follows_the_distance():
    features = as_features(1 - np.eye(3)[[2, 2, 2, 1, 1]], 10)
    table = [[0.01, 0.59, 0.4], [0.01, 0.98, 0.01], [0.98, 0.01, 0.01]]
    assert scripted(table).recognize(features).glosses == ["A", "A"]
    first, second = scripted(table, beam=2).recognize(features).alternatives
    assert (first.glosses, first.distance, second.glosses, second.distance) == (("A", "A"), 3, ("B", "A"), 0)
    assert second.log_probability == pytest.approx(np.log(0.4 * 0.98 * 0.98), abs=1e-4)
    found = scripted(table, beam=2, rerank=1).recognize(features)
    assert [tuple(vars(sign).values()) for sign in found] == [("B", 0, 0.3, 0.4), ("A", 0.3, 0.5, 0.98)]
    assert [label.gloss for label in found.labels] == list("BBBAA")


@pytest.mark.parametrize("beam", [1, 2])
def test_a_decoder_that_never_ends_is_cut_off_and_its_glosses_share_the_clips(beam):
    found = scripted([[1e-9, 0.6, 0.4], [1e-9, 0.3, 0.7]], beam=beam).recognize(
        as_features(np.ones((2, 3)), 10)
    )
    assert found.glosses == list("ABBB")
    assert "cut off" in found.note
    assert [(sign.start, sign.end) for sign in found] == list(pairwise([0, 0.05, 0.1, 0.15, 0.2]))


def test_a_decoder_that_ends_at_once_gives_no_signs():
    found = scripted([[0.9, 0.05, 0.05]], beam=2, rerank=1).recognize(as_features(np.ones((4, 3)), 10))
    assert (found.glosses, found.note, len(found.labels)) == ([], "no signs were recognised", 4)


def test_reranking_does_not_favour_the_empty_sentence():
    model = scripted([[0.3, 0.69, 0.01], [0.98, 0.01, 0.01]], beam=2, rerank=100)
    assert model.recognize(as_features(1 - np.eye(3)[[1, 2, 1]], 10)).glosses == ["A"]


def test_sentences_in_one_recording_are_each_read_and_their_alternatives_joined():
    model = scripted([[0.01, 0.6, 0.39], [0.98, 0.01, 0.01]], beam=2, rerank=1)
    model = replace(model, settings=changed(model.settings, longest=1))
    found = model.recognize(
        as_features(9 - 9 * np.eye(3)[[2] * 8 + [1] * 9] * np.linspace(0.9, 1, 17)[:, None], 10)
    )
    assert [(sign.gloss, sign.start, sign.end) for sign in found] == [("B", 0, 0.8), ("A", 0.8, 1.7)]
    assert [one.glosses for one in found.alternatives] == [("B", "A"), ("A", "A")]


def test_rest_around_a_sentence_is_left_out_though_the_tracker_shakes_and_swaps_hands(performance):
    padded = np.pad(performance.landmarks, [(300, 300), (0, 0), (0, 0)], "edge")
    padded = padded + np.random.default_rng(0).normal(0, 0.5, padded.shape)
    padded[::7, points.HANDS] = np.roll(padded[::7, points.HANDS], 21, axis=1)
    rest = Rest(LandmarkFeatures(), as_features(padded))
    start, end = np.array(rest.trimmed(0, len(padded) // 2)) / 15 - 10
    assert performance.signs[0].start - 1.5 < start < performance.signs[0].start
    assert performance.signs[-1].end < end < performance.signs[-1].end + 2
    assert rest.trimmed(0, 100) == (0, 0)


def test_a_long_recording_is_cut_in_its_pauses(performance):
    rest = performance.landmarks[-1:].repeat(20, axis=0)
    features = as_features(np.concatenate([performance.landmarks, rest] * 6))
    period = (len(performance.landmarks) + len(rest)) / 30
    pieces = split_sentences(
        LandmarkFeatures(),
        features,
        (0, len(features.times) // 2),
        period,
        lambda a, b: abs(b - a - 15 * period),
    )
    assert pieces[0][0] == 0 and all(first[1] == second[0] for first, second in pairwise(pieces))
    cuts = np.array([first for first, _ in pieces[1:]]) / 15
    assert len(cuts) == 5
    assert not (
        (performance.signs[0].start < cuts % period) & (cuts % period < performance.signs[-1].end)
    ).any()
