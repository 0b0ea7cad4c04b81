"""What training claims about a model: its scores, its validation signers and its calibration."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import read_rows, save_landmarks, write_rows
from hypothesis import given
from hypothesis import strategies as st

import signscribe
from signscribe import SignscribeError
from signscribe.core.errors import ProcessingError
from signscribe.core.types import Clip, Sample
from signscribe.corpus.manifest import read_manifest
from signscribe.corpus.validation import hold_out
from signscribe.demo.motion import SIGNERS, perform
from signscribe.features.cache import CachedClip
from signscribe.features.kinds import ArrayFeatures
from signscribe.scoring import PROTOCOLS, Errors
from signscribe.training import job, verification
from signscribe.training.adapting import Origin, Retention
from signscribe.training.job import Job, select_evenly
from signscribe.training.preparation import prepare
from signscribe.training.recipe import load_recipe
from signscribe.training.tuning import mark_correct
from signscribe.training.verification import TrainingScore, compute_baseline_wer

RELEASED_MODEL = Path(__file__).parent / "released" / "format-2"
UNTRAINED = {"training.steps": 2, "network.width": 8, "network.blocks": 1, "training.batch_size": 2}


def write_array_corpus(directory, rows):
    """Write a manifest of (file stem, signer, split) rows. Rows with one stem share their random features."""
    table = [("path", "glosses", "fps", "signer", "split")]
    for stem, signer, split in rows:
        np.save(directory / f"{stem}.npy", np.random.default_rng(stem).random((12, 3)))
        table.append(
            (f"{stem}.npy", " ".join(np.random.default_rng(stem).choice([*"ABCD"], 3)), 10, signer, split)
        )
    return write_rows(directory / "corpus.csv", table)


def read_record(model_directory):
    return json.loads((model_directory / "model.json").read_bytes())["training"]


def test_run_that_learned_nothing_fails_and_keeps_both_models(tmp_path, monkeypatch, caplog):
    rows = [*((stem, "", "train") for stem in range(6)), (0, "", "dev"), (1, "", "test"), (9, "", "test")]
    manifest, output_directory = write_array_corpus(tmp_path, rows), tmp_path / "model"
    monkeypatch.setattr(verification, "MAX_SCORED_ROWS", 4)

    signscribe.train(manifest, output_directory, settings=UNTRAINED)
    record, card = read_record(output_directory), (output_directory / "README.md").read_text("utf-8")
    assert record["has_learned"] is False and "has learned nothing" in card
    assert "an even sample of 4 of its 6 training clips" in card
    assert record["validation"]["overlapping_rows"] == 1 and "trained on the signing in 1 of them" in card
    assert "saved anyway as a smoke test" in caplog.text
    assert "row 9: this test clip is, in whole or part, the same as training row 3" in caplog.text
    assert "will score too well: 9\n" in caplog.text

    # A smoke test does not replace a usable model.
    shutil.rmtree(output_directory)
    shutil.copytree(RELEASED_MODEL, output_directory)
    with pytest.raises(SignscribeError, match=r"learned nothing.*kept in .*model\.failed,"):
        signscribe.train(manifest, output_directory, settings=UNTRAINED, overwrite=True)
    assert read_record(output_directory) == read_record(RELEASED_MODEL)

    monkeypatch.setattr(job, "MAX_SMOKE_TEST_STEPS", 1)
    with pytest.raises(SignscribeError, match=r"learned nothing.*training\.steps=N"):
        signscribe.train(manifest, tmp_path / "new", settings=UNTRAINED)
    assert [path.name for path in tmp_path.glob("*new*")] == ["new.failed"]
    assert len(signscribe.load(tmp_path / "new.failed").vocabulary) == 4


def test_model_survives_an_unwritable_cache_and_a_file_saved_at_its_path(tmp_path, monkeypatch):
    manifest = write_array_corpus(tmp_path, [(stem, "", "train") for stem in range(4)])
    monkeypatch.setenv("SIGNSCRIBE_CACHE", str(manifest / "cache"))
    output_directory, measure, measured_paths = tmp_path / "model", ArrayFeatures.measure, []

    def measure_and_save_file(self, clip):
        measured_paths.append(clip.path)
        output_directory.mkdir(exist_ok=True)
        (output_directory / "notes.txt").write_text("kept")
        return measure(self, clip)

    monkeypatch.setattr(ArrayFeatures, "measure", measure_and_save_file)
    with pytest.raises(SignscribeError, match=r"saved during this run.*model\.conflict"):
        signscribe.train(manifest, output_directory, settings=UNTRAINED, overwrite=True)
    assert [path.name for path in output_directory.iterdir()] == ["notes.txt"]
    assert sorted(path.name for path in tmp_path.glob("model*")) == ["model", "model.conflict"]
    assert len(signscribe.load(tmp_path / "model.conflict").vocabulary) == 4
    assert len(measured_paths) <= 2 * 4  # Once for the feature size, and once for the features.


def test_lack_of_memory_is_neither_scored_nor_blamed_on_a_row(small_corpus, monkeypatch):
    def raise_memory_error(self):
        raise MemoryError

    monkeypatch.setattr(CachedClip, "features", raise_memory_error)
    with pytest.raises(ProcessingError, match="out of memory"):
        signscribe.evaluate(RELEASED_MODEL, small_corpus)
    with pytest.raises(ProcessingError, match="out of memory"):
        signscribe.check(small_corpus)


@pytest.mark.parametrize(
    ("sentences", "wer", "expected"),
    [
        (["A", "B"], 50, False),
        (["A", "B"], 25, True),
        (["A B"], 0, True),
        (["A B"], 100, False),
        (["A"] * 19 + ["B"], 10, True),
        ([f"A{number} B{number}" for number in range(20)], 70, True),
        ([f"A{number} B{number}" for number in range(20)], 90, False),
    ],
)
def test_learning_is_judged_against_a_constant_answer(sentences, wer, expected):
    samples = [Sample("", Clip(Path()), tuple(sentence.split())) for sentence in sentences]
    assert TrainingScore(wer, compute_baseline_wer(samples), 1, 1, 1).has_learned == expected


@given(st.integers(0, 2000), st.integers(1, 300))
def test_even_sample_is_bounded_and_evenly_spaced(item_count, max_count):
    selected = select_evenly(range(item_count), max_count)
    assert len(set(selected)) == min(item_count, max_count)
    assert len(set(np.diff([*selected, item_count]))) <= 2


@pytest.mark.parametrize(
    ("train_signers", "dev_signer", "dev_stem", "expected"),
    [
        (["ann", "bob"], "cat", 9, True),
        (["ann", "bob"], "cat", 0, False),
        (["ann", "bob"], "Ann", 9, False),
        (["ann", "bob"], "", 9, False),
        (["ann", ""], "cat", 9, False),
    ],
)
def test_new_signers_are_claimed_only_when_known(tmp_path, train_signers, dev_signer, dev_stem, expected):
    rows = [(stem, signer, "train") for stem, signer in enumerate(train_signers)]
    manifest, recipe = write_array_corpus(tmp_path, [*rows, (dev_stem, dev_signer, "dev")]), load_recipe()
    assert Job.of(prepare(read_manifest(manifest), recipe), recipe, 0).validates_on_strangers == expected


def test_record_of_a_released_models_descendant_is_incomplete(small_corpus):
    origin = Origin.of(RELEASED_MODEL)
    recipe = origin.fitted(load_recipe())
    corpus = prepare(read_manifest(small_corpus), recipe, learned=origin.folder.vocabulary.glosses)
    descendant = Job.of(corpus, recipe, 0, origin)
    trained = descendant.collect_trained_spans(descendant.all_examples)
    assert (trained.is_complete, len(trained.spans)) == (False, 15)


@pytest.mark.parametrize("seed", range(4))
def test_blank_signers_are_not_held_out_as_one_person(seed):
    def hold_out_signers(signers):
        samples = [Sample("", Clip(Path()), ("A",), signer, row=row) for row, signer in enumerate(signers)]
        return [signers[row] for row in hold_out(samples, seed)]

    assert len(hold_out_signers(["ann", "bob", ""] * 10)) == 3
    assert hold_out_signers(["ann", "bob", "cat", ""] * 10) in (["ann"] * 10, ["bob"] * 10, ["cat"] * 10)
    assert len(hold_out_signers(["ann", "bob", "cat"] + [""] * 97)) == 10


def test_blank_signers_of_either_handedness_are_mirrored_separately(model_folder, tmp_path):
    rows = [("path", "glosses")]
    for number, left_handed in enumerate([False, False, True]):
        signer = replace(SIGNERS["amber"], left_handed=left_handed)
        path = save_landmarks(tmp_path / f"{number}.pose", perform(["A", "B"], signer, number).landmarks)
        rows.append((path.name, "A B"))
    origin = Origin.of(model_folder)
    description = origin.folder.description
    network = description.network.build(description.features.shape, len(origin.folder.vocabulary))
    origin.restore(network)
    examples = signscribe.check(write_rows(tmp_path / "corpus.csv", rows)).examples
    assert Retention(network).find_other_handed_rows(examples, description.features) == {4}


@pytest.mark.parametrize(
    ("protocol", "reference", "hypothesis", "expected"),
    [
        ("plain", "A B", "loc-A B", {0: False, 1: True}),
        ("phoenix2014", "A B", "loc-A __PU__ C", {0: True, 2: False}),
        ("phoenix2014", "A", "__PU__", {}),
        ("phoenix2014t", "OST WIND", "OST cl-OST __ON__ WIND NORD", {0: True, 1: True, 3: True, 4: False}),
    ],
)
def test_calibration_labels_follow_the_protocol(protocol, reference, hypothesis, expected):
    assert mark_correct(PROTOCOLS[protocol], reference.split(), hypothesis.split()) == expected


@given(*[st.lists(st.sampled_from(["A", "loc-A", "B", "b", "__PU__", "@"]), max_size=6)] * 2)
def test_calibration_labels_agree_with_the_error_counts(reference, hypothesis):
    protocol = PROTOCOLS["phoenix2014"]
    errors = Errors.of(protocol.align(reference, hypothesis))
    correct_count = errors.words - errors.substitutions - errors.deletions
    assert sum(mark_correct(protocol, reference, hypothesis).values()) == correct_count


def test_sentence_list_reads_splits_as_a_manifest_does(tmp_path):
    glosses = signscribe.load(RELEASED_MODEL).vocabulary.glosses
    splits = ["train", "Training", "", "val", "testing"]
    table = write_rows(tmp_path / "list.csv", [("glosses", "split"), *zip(glosses, splits, strict=False)])
    allowed = signscribe.load(RELEASED_MODEL, sentences=table).decoder.allowed
    assert set(allowed.onward(frozenset({()}))) == {1, 2, 3}
    write_rows(table, [*read_rows(table), (glosses[0], "trian")])
    with pytest.raises(SignscribeError, match=r"row 7: .*'trian'"):
        signscribe.load(RELEASED_MODEL, sentences=table)


def test_trained_model_is_loaded_on_the_requested_device(monkeypatch):
    monkeypatch.setattr(signscribe.training, "run_recipe", lambda *arguments: None)
    monkeypatch.setattr(signscribe.training, "load", lambda path, device="auto": device)
    assert signscribe.train("corpus.csv", "model", device="cpu") == "cpu"
