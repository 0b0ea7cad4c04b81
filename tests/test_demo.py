"""The `demo` command, with one sentence per signer and a few training steps."""

import pytest
from helpers import OFFLINE, QUICK, command, count_errors, named

import signscribe
from signscribe.corpus.manifest import read_manifest
from signscribe.features.cache import CachedClip

SHRINK_DEMO = f"""
from functools import partial
from signscribe.demo import run
run.run_demo = partial(run.run_demo, sentences=1)
run.train = partial(run.train, settings={QUICK})
"""


def test_demo_runs_offline_and_writes_a_labeled_corpus_a_model_and_a_video(model, tmp_path):
    (occupied_directory := tmp_path / "demo").mkdir()
    (occupied_directory / "mine.txt").write_text("kept")
    result = command("demo", "--out", occupied_directory, "--device", "cpu", before=OFFLINE + SHRINK_DEMO)
    assert result.returncode == 0, result.stderr
    assert [path.name for path in occupied_directory.iterdir()] == ["mine.txt"]

    output_directory = tmp_path / "demo-2"
    manifest_path = output_directory / "corpus.csv"
    report = signscribe.evaluate(signscribe.load(output_directory / "model"), manifest_path)
    printed_wer = float(result.stdout.split("sentences: ")[1].split("%")[0])
    assert printed_wer == pytest.approx(report.wer, abs=0.05)
    assert "the signs are invented" in result.stdout
    assert (output_directory / "captioned.mp4").stat().st_size > 10_000

    # The shrunken demo's model learns too little to check the labels, so the shared model does.
    samples = read_manifest(manifest_path).samples
    assert [sample.split for sample in samples] == ["train"] * 5 + ["test"]
    error_count = 0
    for sample in samples:
        features = CachedClip.of(sample.clip, model.extractor).features()  # The demo has cached them.
        error_count += count_errors(named(sample.glosses), model.recognize(features).glosses).total
    assert error_count <= 0.15 * sum(len(sample.glosses) for sample in samples)
