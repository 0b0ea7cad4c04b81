import json
import logging
from functools import partial

import numpy as np
import pytest
from helpers import QUICK, as_features, read_rows, save_landmarks, write_rows
from hypothesis import given, settings
from hypothesis import strategies as st

import signscribe
from signscribe import SignscribeError
from signscribe.core import points
from signscribe.recognizer.folder import FILES
from signscribe.training import augmentation, export, loop
from signscribe.training.recipe import load_recipe
from signscribe.training.schedule import TrainingSettings, plan


def train(corpus, out, **options):
    return signscribe.train(
        corpus, out, **{"settings": QUICK | {"training.steps": 2}, "device": "cpu", **options}
    )


@pytest.fixture
def one_row_corpus(small_corpus):
    """Too small to validate on, so a run is a single stage."""
    return write_rows(small_corpus, read_rows(small_corpus)[:2])


def interrupt_round(monkeypatch, number):
    original = loop.Descent.run

    def interrupted(self, round_, batches, seed, advance):
        losses = original(self, round_, batches, seed, advance)
        if seed[1] == number:
            raise KeyboardInterrupt
        return losses

    monkeypatch.setattr(loop.Descent, "run", interrupted)


def test_the_model_folder_describes_itself(model_folder):
    assert {file.name for file in model_folder.iterdir()} == {
        name for name in FILES if not name.startswith(("encoder", "decoder", "detector"))
    }
    assert not model_folder.with_name("model.checkpoint").exists()
    assert "20 clips by signers it had not seen" in (model_folder / "README.md").read_text()


def test_an_interrupted_run_resumes_to_the_same_weights(small_corpus, tmp_path, monkeypatch):
    write_rows(small_corpus, read_rows(small_corpus)[:8])
    train_quick = partial(train, small_corpus, settings=QUICK)
    train_quick(tmp_path / "unbroken")
    for number in (1, 3, 4, 6):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            interrupt_round(patch, number)
            train_quick(tmp_path / "broken", resume=True)
        assert not (tmp_path / "broken").exists()
    with pytest.raises(SignscribeError, match="--resume"):
        train_quick(tmp_path / "broken")
    with pytest.raises(SignscribeError, match="another seed"):
        train_quick(tmp_path / "broken", resume=True, seed=1)
    train_quick(tmp_path / "broken", resume=True)
    assert (tmp_path / "broken/weights.safetensors").read_bytes() == (
        tmp_path / "unbroken/weights.safetensors"
    ).read_bytes()


def test_a_model_is_replaced_only_when_asked_and_only_by_a_whole_one(one_row_corpus, tmp_path, monkeypatch):
    out = tmp_path / "models" / "model"
    train(one_row_corpus, out)
    before = (out / "weights.safetensors").read_bytes()
    with pytest.raises(SignscribeError, match="already exists"):
        train(one_row_corpus, out, seed=1)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(export, "plot_curves", interrupt)
        train(one_row_corpus, out, seed=1, overwrite=True)
    assert (out / "weights.safetensors").read_bytes() == before
    train(one_row_corpus, out, seed=1, overwrite=True, resume=True)
    assert (out / "weights.safetensors").read_bytes() != before
    assert list(out.parent.iterdir()) == [out]


def test_a_folder_of_other_things_is_never_replaced(small_corpus):
    with pytest.raises(SignscribeError, match="no part of a model"):
        train(small_corpus, small_corpus.parent, overwrite=True)
    assert small_corpus.exists()


def test_the_round_with_the_best_dev_score_is_kept(small_corpus, tmp_path):
    rows = [[*row[:3], "dev" if row[3] == "test" else row[3]] for row in read_rows(small_corpus)]
    wild = QUICK | {"training.steps": 60, "training.learning_rate": 0.05, "training.language_model": False}
    model = train(write_rows(small_corpus, rows), tmp_path / "model", settings=wild)
    record = json.loads((tmp_path / "model/model.json").read_text())["training"]
    history, validation = record["history"], record["validation"]
    assert len(history) == 4
    assert validation["is_saved_model"]
    assert {entry["step"]: entry["wer"] for entry in history}[validation["step"]] == min(
        entry["wer"] for entry in history
    )
    assert signscribe.evaluate(model, small_corpus, "dev").wer == min(entry["wer"] for entry in history)


def test_a_corpus_of_one_clip_trains_without_its_test_rows(one_row_corpus, tmp_path):
    write_rows(one_row_corpus, [*read_rows(one_row_corpus), ("absent.mp4", "SECRET", "x", "test")])
    assert "SECRET" not in train(one_row_corpus, tmp_path / "model").vocabulary
    assert "no clip to spare" in (tmp_path / "model/README.md").read_text()


def test_rows_that_cannot_teach_are_named_and_left_out(small_corpus, performance, tmp_path, caplog):
    save_landmarks(small_corpus.parent / "short.pose", performance.landmarks[:6])
    save_landmarks(small_corpus.parent / "empty.pose", performance.landmarks * np.nan)
    rows = read_rows(small_corpus)
    write_rows(small_corpus, [rows[0], ("short.pose", "X X Y"), ("empty.pose", "Z"), rows[1]])
    with caplog.at_level(logging.WARNING):
        model = train(small_corpus, tmp_path / "model")
    assert "row 2" in caplog.messages[0]
    assert "short.pose: 0.20 s is too short for its 3 glosses" in caplog.messages[0]
    assert "will not know X, Y" in caplog.messages[1]
    assert "empty.pose: no hands were seen" in caplog.messages[2]
    assert not {"X", "Y", "Z"} & set(model.vocabulary.glosses)


def test_check_lists_every_problem_at_once(small_corpus, video):
    (small_corpus.parent / "cut.mp4").write_bytes(video.read_bytes()[:5000])
    (small_corpus.parent / "cut.pose").write_bytes(b"\0" * 9)
    rows = read_rows(small_corpus)
    bad = [
        ("cut.mp4", "A"),
        ("gone.mp4", "A"),
        (video, ""),
        ("cut.pose", "A"),
        (rows[1][0], "NEW", "", "test"),
    ]
    with pytest.raises(SignscribeError, match="has 4 problems") as raised:
        signscribe.check(write_rows(small_corpus, [rows[0], *bad, *rows[1:]]))
    causes = (
        "2: .*truncated",
        "3: .*No such file",
        "4: it has no glosses",
        "5: .*truncated",
        "6: .*has NEW",
        "6: .*same as",
    )
    for cause in causes:
        raised.match(f"row {cause}")


def test_likely_slips_are_warned_of(small_corpus):
    header, (path, *_), (other, *_) = read_rows(small_corpus)[:3]
    rows = [
        [*header, "start", "end"],
        (path, "A B", "", "train", 0, 2),
        (path, "A B", "", "test", 1, 3),
        (path, "A", "", "test", 1.9, 3),
        (other, "A, b B\u200b", "", "train", 0, ""),
        (other, "A", "", "train", 0, 4500),
    ]
    warnings = signscribe.check(write_rows(small_corpus, rows)).warnings
    expected = [
        (3, "same as training row 2"),
        (5, "'A,'"),
        (5, "'B\\u200b'"),
        (5, "'b'"),
        (6, "end is 4500 s"),
    ]
    for warning, (row, cause) in zip(warnings, expected, strict=True):
        assert warning.row == row
        assert cause in warning.message


def test_a_model_is_shown_only_the_points_that_it_learned_from(performance, tmp_path):
    hands = performance.landmarks.copy()
    hands[:, : points.HANDS.start] = np.nan
    save_landmarks(tmp_path / "a.pose", hands)
    model = train(
        write_rows(tmp_path / "corpus.csv", [("path", "glosses"), ("a.pose", "A B")]), tmp_path / "model"
    )
    assert model.features.points == points.NAMES[points.HANDS]
    assert (model.scores(as_features(performance.landmarks))[0] == model.scores(as_features(hands))[0]).all()


def test_features_of_the_users_own_are_learned(tmp_path):
    rng, rows = np.random.default_rng(0), [("path", "glosses", "fps", "split")]
    for number in range(50):
        labels = rng.permutation(4)[:3] + 1
        frames = np.eye(5)[np.repeat([0, *labels, 0], rng.integers(10, 16, 5))]
        np.save(tmp_path / f"{number}.npy", 500 + 40 * (frames + rng.normal(0, 0.1, frames.shape)))
        rows.append((f"{number}.npy", " ".join(map(str, labels)), 25, "test" if number >= 40 else "train"))
    corpus = write_rows(tmp_path / "corpus.csv", rows)
    model = train(corpus, tmp_path / "model", settings=QUICK | {"training.steps": 160})
    assert signscribe.evaluate(model, corpus).wer <= 10

    record = json.loads((tmp_path / "model/model.json").read_bytes())["training"]
    score, validation = record["training_score"], record["validation"]
    assert record["has_learned"] and (score["clips"], score["glosses"], score["total_clips"]) == (40, 120, 40)
    assert score["wer"] == signscribe.evaluate(model, corpus, "train").wer
    assert not validation["is_saved_model"] and validation["step"] <= 64
    card = (tmp_path / "model/README.md").read_text(encoding="utf-8")
    assert f"the saved model has a word error rate of {score['wer']:.1f}% on its 40 training clips" in card
    assert f"an earlier checkpoint at step {validation['step']} of 160 had" in card


@settings(max_examples=40)
@given(st.integers(0, 2**31), st.integers(1, 60), st.integers(0, 30))
def test_augmentation_leaves_room_for_the_glosses_and_the_clip_untouched(performance, seed, frames, needed):
    rng, clip = np.random.default_rng(seed), performance.landmarks[:frames].copy()
    harsh = augmentation.AugmentationSettings(speed=4, low_rate=0.5)
    varied = augmentation.vary_landmarks(
        augmentation.retime(as_features(clip), 15, needed, harsh, rng), harsh, rng
    )
    assert len(varied) >= max(needed, 1)
    assert not np.isinf(varied).any()
    assert (clip == performance.landmarks[:frames]).all()


@given(st.integers(1, 10**5), st.booleans())
def test_a_plan_spends_exactly_its_steps(steps, refit):
    rounds = plan(steps, refit)
    assert sum(len(round_.steps) for round_ in rounds) == steps
    assert all(0 < round_.learning_rate_share(round_.steps[-1], TrainingSettings()) <= 1 for round_ in rounds)


def test_a_recipe_file_and_settings_combine(tmp_path):
    (tmp_path / "mine.toml").write_text("[network]\nwidth = 64\nblocks = 2\n")
    recipe = load_recipe(tmp_path / "mine.toml", ["network.blocks=3", "training.refit=false"])
    assert (recipe.network.width, recipe.network.blocks, recipe.training.refit) == (64, 3, False)


@pytest.mark.parametrize(
    ("name", "setting", "cause"),
    [
        ("nope", "training.steps=1", "'nope' is neither a file nor one of: ctm, .*default, lshan, .*rgb"),
        ("default", "training.stepz=1", "no setting `stepz`"),
        ("default", "training.steps=many", "Expected `int`.*training.steps"),
        ("default", "network.dropout=2", "network.dropout"),
        ("default", "training.steps", "KEY=VALUE"),
        ("default", "network.kind.x=1", "kind is a value"),
        ("ctm", "network.hop=2", "same window and hop"),
        ("ctm", "network.fusion=both", "network.fusion"),
        ("ctm-landmarks", "network.clip_features=4", "clip_features needs"),
        ("lshan", "network.strategy=c", "one of: even, halves, pairs"),
        ("lshan-small", "pretrain.batch_size=1", "batch_size of 2 or more"),
        ("default", "hands.boxes=a.csv", "only for the C3D"),
        ("rgb", "pretrained.clips=k.pth", "only for CTM"),
        ("rgb", "features.backbone=hf-hub:some/model", "features.backbone"),
        ("ctm", "augmentation.flip=0.5", "views above 0"),
        ("default", "training.decay_epochs=[3]", "needs epochs"),
    ],
)
def test_a_bad_setting_is_named(name, setting, cause):
    with pytest.raises(SignscribeError, match=cause):
        load_recipe(name, [setting])
