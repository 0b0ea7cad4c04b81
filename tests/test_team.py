"""Several processes under torchrun."""

import json
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from helpers import QUICK

import signscribe
from signscribe.core import team as teams
from signscribe.core.team import Team
from signscribe.corpus.manifest import read_manifest
from signscribe.features.export import extract_all
from signscribe.training.batching import Adapting, Batcher
from signscribe.training.job import Job
from signscribe.training.preparation import prepare
from signscribe.training.recipe import load_recipe

# The four workers are forked from the launcher, so that its imports are not repeated in each.
TORCHRUN = """
import signscribe.training.run, torch._dynamo, torch.onnx
from torch.distributed.run import main
main()
"""
SCRIPT = """
import json, os, pathlib, sys
import signscribe
from signscribe.cli import main
from signscribe.training.descent import Descent

corpus, out, settings = sys.argv[1:]
step, steps = Descent.step, []

def watched(self, batch, share):
    if os.environ["RANK"] == "1" and os.environ["TORCHELASTIC_RESTART_COUNT"] == "0" and len(steps) == 9:
        os.kill(os.getpid(), 9)
    losses = step(self, batch, share)
    steps.append((len(batch.frames), sum(p.sum().item() for p in self._objective.parameters())))
    return losses

Descent.step = watched
signscribe.train(corpus, out, settings=json.loads(settings), device="cpu", resume=True)
pathlib.Path(f"{out}-{os.environ['RANK']}.json").write_text(json.dumps(steps))
sys.argv[1:] = "evaluate", out, corpus, "--split", "train", "--json"
try:
    main()
except SystemExit as stop:
    assert not stop.code
"""


def test_two_processes_train_one_model_past_a_killed_worker_and_score_each_row_once(small_corpus, tmp_path):
    (script := tmp_path / "run.py").write_text(SCRIPT)
    launcher = [sys.executable, "-c", TORCHRUN, "--standalone", "--local-addr", "127.0.0.1", "--run-path"]
    launcher += ["--start-method", "fork" if sys.platform == "linux" else "spawn"]
    launcher += ["--nproc-per-node", "2", "--max-restarts", "1"]
    arguments = [script, small_corpus, tmp_path / "model", json.dumps(QUICK)]
    env = os.environ | {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
    result = subprocess.run([*launcher, *arguments], capture_output=True, text=True, timeout=300, env=env)
    assert result.returncode == 0, result.stderr
    first, second = (json.loads((tmp_path / f"model-{rank}.json").read_text()) for rank in range(2))
    assert first == second  # The same weights after every step
    assert 0 < len(first) < QUICK["training.steps"]
    assert {clips for clips, _ in first} == {QUICK["training.batch_size"] // 2}
    alone = signscribe.evaluate(tmp_path / "model", small_corpus, "train")
    assert json.loads(result.stdout) == json.loads(json.dumps(alone.as_dict()))


@pytest.mark.parametrize("size", [2, 3])
def test_the_processes_take_each_example_once_an_epoch(small_corpus, monkeypatch, size):
    recipe = load_recipe(
        "default", QUICK | {"training.bucket": 2, "augmentation.stray": 0, "augmentation.idle": 0}
    )
    corpus = prepare(read_manifest(small_corpus, ("train",)), recipe)
    job, seen = Job.of(corpus, recipe, 0), Counter()
    for rank in range(size):
        monkeypatch.setattr(teams, "_team", Team(rank, size))
        batcher = Batcher(corpus.examples, job.recipe, job.vocabulary, None, 0, {}, Adapting())
        for batch in batcher.batches(len(corpus.examples), np.random.default_rng(0)):
            seen.update(tuple(filter(None, labels)) for labels in batch.labels.tolist())
    sentences = [tuple(job.vocabulary.encode(one.sample.glosses)) for one in corpus.examples]
    assert seen == Counter(sentences * QUICK["training.batch_size"])


def test_the_processes_extract_each_video_once_and_resume(tmp_path, monkeypatch):
    sources = [tmp_path / f"{name}.mp4" for name in "abcde"]
    for source in sources[1:]:
        source.with_suffix(".pose").write_text("done")
    results = []
    for rank in range(2):
        monkeypatch.setattr(teams, "_team", Team(rank, 2))
        results += extract_all(
            sources, tmp_path, fps=None, person="auto", region=None, resume=True, overwrite=False
        )
    assert "a.mp4: No such file" in str(results[0])
    assert sorted(results[1:]) == [source.with_suffix(".pose") for source in sources[1:]]
