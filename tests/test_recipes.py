"""The contract that every built-in recipe keeps, each shrunk through its own settings."""

import json
import random
import shutil
from itertools import pairwise, permutations, product
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import DETECTOR, GLOSSES, command, count_errors, film, save_landmarks, write_rows, write_squares
from typer.testing import CliRunner

import signscribe
from signscribe.cli.commands import app
from signscribe.core.types import Clip, Features
from signscribe.demo.motion import SIGNERS, perform
from signscribe.features.kinds import LandmarkFeatures
from signscribe.features.pictures.kinds import FromBackbone
from signscribe.features.resampling import grid, sample
from signscribe.recognizer import loading
from signscribe.recognizer import steps as recognizer_module
from signscribe.recognizer.attention import AttentionRecognizer
from signscribe.recognizer.folder import ModelFolder
from signscribe.training import recipe
from signscribe.training.recipe import load_recipe
from signscribe.training.schedule import plan

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PICTURES = {"pretrained.frames": "none", "features.size": 32, "features.margin": 0, "training.batch_size": 4}
CTM = PICTURES | {"network.width": 32, "network.hidden": 32, "training.steps": 120}
RGB = PICTURES | {"features.backbone": "test_resnet", "network.width": 32, "training.steps": 50}
RGB |= {
    "features.rate": 5,
    "training.refit": False,
    "training.batch_size": 2,
    "network.layers": 1,
    "network.distillation_weight": 0.5,
    "network.kernel": 3,
}
C3D = PICTURES | {"features.window": 4, "features.hop": 4, "features.channels": 4, "features.width": 32}
C3D |= {
    "pretrain.steps": 40,
    "pretrain.batch_size": 8,
    "pretrain.learning_rate": 0.003,
    "pretrain.dropout": 0,
}
HAN = {"network.latent": 16, "network.hidden": 32, "network.dropout": 0}
HAN |= {"training.refit": False}
C3D |= HAN | {"training.steps": 200, "training.batch_size": 8}
LANDMARKS = {
    "network.width": 32,
    "training.steps": 200,
    "training.batch_size": 8,
} | {
    f"augmentation.{name}": 0
    for name in (
        "recombine",
        "rotation",
        "stretch",
        "gaps",
        "no_body",
        "no_face",
        "low_rate",
        "jitter",
        "idle",
    )
}
SHRUNK = {
    "default": LANDMARKS | {"network.blocks": 1},
    "ctm-landmarks": LANDMARKS
    | {"network.hidden": 32, "network.window": 4, "network.hop": 4, "network.dropout": 0}
    | {"network.place_noise": 0, "training.learning_rate": 0.006, "augmentation.speed": 1.1},
    "ctm": CTM | {"training.learning_rate": 0.01, "training.learning_rates.pyramid": 0.005},
    "ctm-small": CTM | {"training.learning_rate": 0.005, "augmentation.views": 1},
    "lshan": C3D | {"training.steps": 300, "network.relevance": 0.1, "network.strategy": "pairs"},
    "lshan-small": C3D
    | {"training.learning_rate": 0.01, "augmentation.views": 1, "augmentation.recombine": 0.2},
    "lshan-landmarks": LANDMARKS
    | HAN
    | {"network.window": 4}
    | {"network.place_noise": 0, "training.learning_rate": 0.01, "augmentation.speed": 1.1},
    "rgb": RGB | {"training.learning_rate": 0.01, "training.gradient_limit": 1},
    "rgb-small": RGB | {"training.learning_rate": 0.01, "training.learning_rates.backbone": 0.01},
}


def per_step(model, features):
    """The network's first output: each label's probability, or under LS-HAN its distance."""
    if isinstance(model, AttentionRecognizer):
        return model.encode(features, grid(features, model.features.vector_rate))[0]
    return np.exp(model.scores(features)[0])


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("task"), random.Random(0)
    sentences = [rng.sample(list(GLOSSES), rng.randint(1, 3)) for _ in range(24)]
    orders = [list(order) for length in (1, 2, 3) for order in permutations(GLOSSES, length)]
    sentences += [order for order in orders if order not in sentences[:15]]
    for number, glosses in enumerate(sentences):
        film(folder / f"{number}.mp4", glosses)
        save_landmarks(folder / f"{number}.pose", perform(glosses, SIGNERS["fern"], number).landmarks)
    splits = ["train"] * 15 + ["dev"] * 3 + ["test"] * 6 + ["train"] * 15
    # A decoder does not learn new orders from so few sentences, so LS-HAN's corpus has all of them.
    return {
        (suffix, whole): write_rows(
            folder / f"{suffix}-{whole}.csv",
            [("path", "glosses", "split")]
            + [
                (f"{n}.{suffix}", " ".join(sentences[n]), splits[n])
                for n in range(len(sentences) if whole else 24)
            ],
        )
        for suffix, whole in product(("mp4", "pose"), (False, True))
    }


@pytest.fixture(scope="module")
def earlier_stages(corpora):
    """For LS-HAN: single signs, and a detector that takes the squares for hands."""
    folder = corpora["mp4", True].parent
    signs = [(film(folder / f"{gloss}.mp4", [gloss]).name, gloss, 0.3, 1.7) for gloss in GLOSSES]
    settings = DETECTOR | {"hands.steps": 70}
    scores = signscribe.train_hands(write_squares(folder), folder / "d.safetensors", settings=settings)
    assert scores["test"] >= 0.3
    return {
        "hands.detector": str(folder / "d.safetensors"),
        "pretrain.corpus": str(
            write_rows(folder / "signs.csv", [("path", "glosses", "start", "end"), *signs])
        ),
    }


@pytest.fixture(scope="module", params=sorted(file.stem for file in recipe._BUILT_IN.glob("*.toml")))
def trained(request, corpora):
    """The model's folder, the model as loaded from it, its corpus, and the test clips."""
    name = request.param
    suffix = "pose" if isinstance(load_recipe(name).features, LandmarkFeatures) else "mp4"
    corpus = corpora[suffix, name.startswith("lshan")]
    settings = SHRUNK[name] | (
        request.getfixturevalue("earlier_stages") if "pretrain.steps" in SHRUNK[name] else {}
    )
    signscribe.train(corpus, corpus.parent / name, recipe=name, settings=settings, device=DEVICE)
    folder = shutil.move(corpus.parent / name, corpus.parent / f"moved-{name}")
    return (
        folder,
        signscribe.load(folder, "cpu"),
        corpus,
        [corpus.with_name(f"{n}.{suffix}") for n in range(18, 24)],
    )


def test_it_learns_a_drawn_task(trained):
    _, model, corpus, _ = trained
    report = signscribe.evaluate(model, corpus)
    assert report.wer <= 10
    for row, transcript in report.sentences:
        assert all(a.start < a.end <= b.start for a, b in pairwise(transcript))
        if row.clip.holds == "pictures" and transcript.glosses == list(row.glosses):
            assert all(sign.start <= 1.6 * place + 1 <= sign.end for place, sign in enumerate(transcript))


def test_it_times_a_known_sentence(trained):
    _, model, corpus, _ = trained
    for row, transcript in signscribe.align(model, corpus)[18:24]:
        assert transcript.glosses == list(row.glosses)
        assert all(a.start < a.end <= b.start for a, b in pairwise(transcript))
        if row.clip.holds == "pictures":
            assert all(
                sign.start <= 1.6 * n + 1.6 and sign.end >= 1.6 * n + 0.4 for n, sign in enumerate(transcript)
            )
    with pytest.raises(signscribe.SignscribeError, match="do not fit"):
        model.align(row.clip.path, list(GLOSSES) * 30)


def test_it_answers_a_stream_at_each_pause_or_refuses_one(trained):
    _, model, _, clips = trained
    if model.extractor is not model.features:
        with pytest.raises(signscribe.SignscribeError, match="A stream needs"):
            model.stream()
        return
    stream, clock, errors = model.stream(), 0, 0
    for clip in clips[:3]:
        frames = np.pad(model.extractor.measure(Clip(clip)).values, [(0, 75), (0, 0), (0, 0)], "edge")
        update = stream.extend((xy, (clock + index) / 30) for index, xy in enumerate(frames))
        assert update.final
        errors += count_errors(model.transcribe(clip).glosses, [sign.gloss for sign in update.final]).total
        clock += len(frames)
    # A sentence is cut out on another grid than its clip's, which so small a decoder can trip on.
    assert errors <= isinstance(model, AttentionRecognizer)
    stream.extend((xy, (clock + index) / 30) for index, xy in enumerate(frames[:-75]))
    after_a_gap = stream.push(frames[0], clock / 30 + 60).final
    assert after_a_gap and after_a_gap[-1].end < (clock + len(frames)) / 30


def test_its_export_agrees_with_its_weights_alone_and_batched(trained, monkeypatch):
    folder, model, _, clips = trained
    stored, timing, kind = ModelFolder(folder), model.timing, model.features
    network = stored.description.network.build(kind.shape, 3)
    loading._restored(network, stored.binary("weights.safetensors"), "cpu").eval()
    clips = clips[:3]
    measured = [model.extractor.measure(Clip(clip)) for clip in clips]
    inputs = [kind.network_input(sample(features, grid(features, kind.vector_rate))) for features in measured]
    lengths = [timing.filled(len(clip)) for clip in inputs]
    batch = torch.tensor(np.stack([clip.take(range(max(lengths)), 0, mode="clip") for clip in inputs]))
    with torch.no_grad():
        batched = (network(batch) if timing.causal else network(batch, torch.tensor(lengths)))[0].numpy()
    batched = batched if isinstance(model, AttentionRecognizer) else np.exp(batched)
    assert len(set(lengths)) > 1
    for features, together in zip(measured, batched, strict=True):
        alone = per_step(model, features)
        assert alone == pytest.approx(together[: len(alone)], abs=2e-3)

    # On a GPU, or as on one: every part runs in torch.
    monkeypatch.setattr(loading, "pick_device", lambda name: torch.device(DEVICE))
    assert [found.glosses for found in signscribe.load(folder, "cuda").transcribe_all(clips)] == [
        model.recognize(features).glosses for features in measured
    ]


def test_a_clip_shorter_than_a_window_and_a_still_one(trained):
    _, model, _, clips = trained
    for seconds in (0.01, 0.3):
        assert len(model.transcribe(clips[0], start=0.3, end=0.3 + seconds).labels) >= 1
    short = model.extractor.measure(Clip(clips[0], 0.3, 0.5))
    if isinstance(model, AttentionRecognizer):
        assert (per_step(model, short) > 0).all()
    else:
        assert per_step(model, short).sum(-1) == pytest.approx(1, abs=1e-3)
    if model.extractor is not model.features:
        assert model.transcribe(clips[0], start=0.5, end=1.4).note == "nothing moves in it"


def test_stillness_around_the_signing_only_moves_the_times(trained, tmp_path):
    _, model, _, _ = trained
    if model.extractor is model.features:
        pytest.skip("only pictures have their stillness cut")
    plain = film(tmp_path / "a.mp4", ["HUPA", "DEMI"])
    late = model.transcribe(film(tmp_path / "b.mp4", ["HUPA", "DEMI"], still=100))
    assert late.glosses == model.transcribe(plain).glosses == ["HUPA", "DEMI"]
    assert 10 <= late[0].start <= 11 <= late[1].start <= 12.6 <= late[1].end <= 13.6


def test_a_long_recording_reads_the_same_in_pieces(trained, monkeypatch):
    _, model, _, clips = trained
    one = model.extractor.measure(Clip(clips[0]))
    repeat_count = 12 if isinstance(model, AttentionRecognizer) else 30
    order = np.tile(np.arange(len(one.times)), repeat_count)
    times = np.arange(len(order) + 1) * one.times[1]
    shown = None if one.shown is None else times[:, None] + [0, one.times[1]]
    features = Features(one.values[order], times[:-1], repeat_count * one.duration, shown)
    whole = model.recognize(features)
    if isinstance(model, AttentionRecognizer):
        # It reads a sentence at a time, and would give a few glosses at most for the whole.
        assert len(whole) >= repeat_count
        assert all(a.start < a.end <= b.start for a, b in pairwise(whole))
        return
    monkeypatch.setattr(recognizer_module, "_WINDOW", 37)
    pieces = model.recognize(features)
    assert whole.glosses
    assert pieces.glosses == whole.glosses
    # A recurrent layer's context has no end, so a piece can move a boundary by a step.
    slack = 0 if model.timing.causal else model.timing.stride / model.features.vector_rate + 0.01
    assert all(
        max(abs(a.start - b.start), abs(a.end - b.end)) <= slack for a, b in zip(pieces, whole, strict=True)
    )


def test_it_labels_every_clip_without_torch(trained):
    folder, model, _, clips = trained
    result = command(
        "transcribe",
        folder,
        clips[0],
        "--format",
        "labels",
        "--device",
        "cpu",
        before="import sys; sys.modules['torch'] = None",
    )
    name, *lines = result.stdout.splitlines()
    labels = [line.split()[3] for line in lines]
    assert (name, len(labels)) == (
        str(clips[0]),
        len(per_step(model, model.extractor.measure(Clip(clips[0])))),
    )
    merged = [label for before, label in pairwise(["", *labels]) if label not in (before, "<blank>")]
    assert merged == model.transcribe(clips[0]).glosses


def test_it_lists_its_best_sentences(trained):
    folder, model, _, clips = trained
    options = ["--beam=4", "--rerank=0"] if isinstance(model, AttentionRecognizer) else ["--beam=4"]
    result = CliRunner().invoke(app, ["transcribe", str(folder), str(clips[0]), "--format=json", *options])
    record = json.loads(result.stdout)
    chances = [one["log_probability"] for one in record["alternatives"]]
    assert len(chances) == 4 and chances == sorted(chances, reverse=True)
    assert record["alternatives"][0]["glosses"] == [sign["gloss"] for sign in record["glosses"]]


def test_its_folder_names_no_path_and_its_card_the_backbone(trained):
    folder, model, corpus, _ = trained
    assert not any(bytes(corpus.parent) in file.read_bytes() for file in folder.iterdir())
    card = (folder / "README.md").read_text(encoding="utf-8")
    assert ("is inflated from it" in card) == (folder.name in ("moved-ctm", "moved-ctm-small"))
    assert ("random weights" in card) == isinstance(model.features, FromBackbone)
    assert ("C3D" in card) == (folder.name in ("moved-lshan", "moved-lshan-small"))


def test_ctm_has_the_papers_settings():
    ctm = load_recipe("ctm")
    features, network, training = ctm.features, ctm.network, ctm.training
    assert (features.size, features.window, features.hop, network.width, network.beta) == (
        224,
        8,
        4,
        512,
        0.5,
    )
    assert (training.optimiser, training.batch_size, training.language_model) == ("adam", 40, False)
    assert (training.learning_rate, training.learning_rates) == (1e-4, {"pyramid": 5e-4})
    rounds = plan(training.epochs, False, 142)
    assert all(len(round_.steps) % 142 == 0 for round_ in rounds)
    shares = [rounds[0].learning_rate_share(step, training) for step in (0, 2839, 2840, 5679, 5680)]
    assert shares == pytest.approx([1, 1, 0.1, 0.1, 0.01])


def test_lshan_has_the_papers_settings():
    lshan = load_recipe("lshan")
    features, network, training = lshan.features, lshan.network, lshan.training
    assert (features.size, features.window, features.hop) == (227, 16, 8)
    assert (features.channels, features.width, network.latent, network.hidden) == (64, 4096, 1024, 1024)
    assert (network.relevance, network.regularisation, network.strategy) == (0.6, 2e-4, "even")
    assert (training.optimiser, training.language_model, network.beam, network.rerank) == ("sgd", False, 1, 0)


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_model_reads_as_it_did_when_released(name):
    folder = Path(__file__).parent / "released"
    landmarks = np.random.default_rng(0).uniform(0, 100, (12, 93, 2)).astype(np.float32)
    features, expected = Features(landmarks, np.arange(12) / 15, 0.8), np.loadtxt(folder / f"{name}.txt")
    model, stored = signscribe.load(folder / name), ModelFolder(folder / name)
    assert model.scores(features)[0] == pytest.approx(expected, abs=1e-3)
    in_torch = loading._in_torch(stored, model.extractor, stored.description.network, model.decoder, "cpu")
    assert in_torch.scores(features)[0] == pytest.approx(expected, abs=1e-3)
