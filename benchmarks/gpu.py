"""Run every built-in recipe on one device: gpu.py CORPUS [--boxes BOXES] [--device cuda]

Each case is trained for a few steps, interrupted once in every stage, resumed and exported. It is then
evaluated and transcribed on the device, and compared with its exported graphs on the CPU. Cases run in
separate processes, so a failure ends only its own case. CORPUS is a manifest of videos with train and test
rows. BOXES, a set of hand boxes, adds the hand detector's cases. For a speed figure, use one job.
"""

import argparse
import json
import logging
import platform
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from trials import read, write

import signscribe
from signscribe.core.types import Clip
from signscribe.features.pictures.kinds import ClipFeatures
from signscribe.features.resampling import grid
from signscribe.recognizer.attention import AttentionRecognizer
from signscribe.training import recipe as recipe_module
from signscribe.training.descent import Descent

# Relative L2 errors. An exported encoder may have 8 bits, and the device's may run in 16.
MAX_FEATURE_ERROR = 0.2
MAX_OUTPUT_ERROR = 0.01
COMPARED_CLIP_COUNT = 4
COLUMNS = ("Case", "Result", "Resumes", "Steps/s", "Peak GiB", "Feature error", "Output error")
COLUMNS += ("Same glosses", "WER", "Seconds")


@dataclass(frozen=True)
class Case:
    recipe: str
    float16: bool = False
    """Train as on a GPU that lacks bfloat16."""
    adapts: bool = False
    """Train a second model with `from_model`."""
    detects: bool = False
    """Run `train_hands`, and take the hands' boxes from its detector."""


RECIPES = sorted(path.stem for path in Path(recipe_module.__file__).with_name("recipes").glob("*.toml"))
CASES = {name: Case(name) for name in RECIPES} | {
    "default-from": Case("default", adapts=True),
    "lshan-small-detector": Case("lshan-small", detects=True),
    **{f"{name}-float16": Case(name, float16=True) for name in ("default", "ctm-small", "rgb")},
    "lshan-small-detector-float16": Case("lshan-small", float16=True, detects=True),
}


class RoundMonitor:
    """Times the training rounds, and interrupts each class of network once, after its first checkpoint."""

    def __init__(self):
        self.interrupted = set()
        self.timings = {}

    def run_round(self, run, descent, round_, *arguments):
        name = type(descent._objective.network).__name__
        if descent._state.history and name not in self.interrupted:
            self.interrupted.add(name)
            raise KeyboardInterrupt
        if name in self.interrupted and not descent._state.history:
            raise AssertionError(f"{name} restarted from step 0 instead of resuming")
        started = time.perf_counter()
        losses = run(descent, round_, *arguments)
        # The first round includes kernel loading, so it is not timed.
        if descent._state.history:
            self.timings.setdefault(name, []).append((len(round_.steps), time.perf_counter() - started))
        return losses

    def train_with_interruptions(self, train):
        self.interrupted.clear()
        run = Descent.run
        with patch.object(Descent, "run", lambda *arguments: self.run_round(run, *arguments)):
            while True:
                interruption_count = len(self.interrupted)
                try:
                    return train(resume=bool(self.interrupted))
                except KeyboardInterrupt:
                    if len(self.interrupted) == interruption_count:
                        raise

    def format_rates(self):
        """Return the steps per second of each stage, in training order."""
        totals = (np.sum(timings, axis=0) for timings in self.timings.values())
        return " / ".join(f"{step_count / seconds:.1f}" for step_count, seconds in totals)


def compute_relative_error(actual, expected):
    actual, expected = np.concatenate(actual), np.concatenate(expected)
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def compute_outputs(model, features):
    """Return the (steps, labels) probabilities, or LS-HAN's latent distances."""
    if isinstance(model, AttentionRecognizer):
        return model.encode(features, grid(features, model.features.vector_rate))[0]
    return np.exp(model.scores(features)[0])


class CaseRunner:
    """Runs one case, and saves its table row after every phase so that a crash keeps the earlier ones."""

    def __init__(self, name, arguments):
        self.case = CASES[name]
        self.arguments = arguments
        self.directory = arguments.work / name
        self.manifest = arguments.work / "corpus.csv"
        self.row = {}
        self.failed_phases = []

    @contextmanager
    def record_phase(self, phase):
        self.save_row(f"stopped in {phase}")
        try:
            yield
        except Exception:
            traceback.print_exc()
            self.failed_phases.append(phase)

    def save_row(self, result):
        (self.directory / "row.json").write_text(json.dumps(self.row | {"Result": result}))

    def run(self):
        model_directory = None
        with self.record_phase("train"):
            model_directory = self.train_model()
        if model_directory:
            self.check_model(model_directory)
        self.save_row(f"failed in {', '.join(self.failed_phases)}" if self.failed_phases else "ok")

    def train_model(self):
        case, arguments, monitor = self.case, self.arguments, RoundMonitor()
        if case.float16:
            patch("torch.cuda.is_bf16_supported", return_value=False).start()
        settings = [f"training.steps={arguments.steps}"]
        if isinstance(recipe_module.load_recipe(case.recipe).features, ClipFeatures):
            settings += [f"pretrain.steps={arguments.steps}", f"pretrain.aligner_steps={arguments.steps}"]
        settings += arguments.set
        options = {"recipe": case.recipe, "device": arguments.device}
        if case.detects:
            # A briefly trained detector has low scores, and rows without hands would be left out.
            patch("signscribe.features.hands.finding._SURE", 0).start()
            detector_path = self.directory / "hands.safetensors"
            hand_settings = [f"hands.steps={arguments.detector_steps}", *settings]
            train = partial(signscribe.train_hands, arguments.boxes, detector_path, settings=hand_settings)
            print("AP50:", monitor.train_with_interruptions(partial(train, **options)))
            settings.append(f"hands.detector={detector_path}")
        train = partial(signscribe.train, self.manifest, settings=settings, **options)
        model_directory = self.directory / "model"
        if case.adapts:
            train(self.directory / "base")
            train = partial(train, from_model=self.directory / "base")
        monitor.train_with_interruptions(partial(train, model_directory))
        self.row |= {"Resumes": len(monitor.interrupted), "Steps/s": monitor.format_rates()}
        if arguments.device == "cuda":
            self.row["Peak GiB"] = f"{torch.cuda.max_memory_allocated() / 2**30:.2f}"
        return model_directory

    def check_model(self, model_directory):
        paths = [row["path"] for row in read(self.manifest) if row["split"] == "test"][:COMPARED_CLIP_COUNT]
        with self.record_phase("load"):
            models = [signscribe.load(model_directory, device) for device in (self.arguments.device, "cpu")]
        if self.failed_phases:
            return
        with self.record_phase("evaluate"):
            report = signscribe.evaluate(models[0], self.manifest)
            self.row["WER"] = f"{report.wer:.0f}"
            assert not report.failures, report.failures
        with self.record_phase("transcribe"):
            actual, expected = ([one.glosses for one in model.transcribe_all(paths)] for model in models)
            match_count = sum(left == right for left, right in zip(actual, expected, strict=True))
            self.row["Same glosses"] = f"{match_count} of {len(paths)}"
        with self.record_phase("compare"):
            features = [[model.extractor.measure(Clip(path)) for path in paths] for model in models]
            feature_error = compute_relative_error(
                *([np.nan_to_num(clip.values) for clip in clips] for clips in features)
            )
            # Both networks read the CPU's features, so this error excludes the encoder's.
            output_error = compute_relative_error(
                *([compute_outputs(model, clip) for clip in features[1]] for model in models)
            )
            self.row |= {"Feature error": f"{feature_error:.1e}", "Output error": f"{output_error:.1e}"}
            assert feature_error <= MAX_FEATURE_ERROR, f"feature error {feature_error} is too large"
            assert output_error <= MAX_OUTPUT_ERROR, f"output error {output_error} is too large"


def run_case_process(name, arguments):
    """Run one case in a child process, and return its table row and its log."""
    directory = arguments.work / name
    directory.mkdir()
    row_path, log_path = directory / "row.json", directory / "log.txt"
    row_path.write_text(json.dumps({"Result": "stopped in start"}))
    command = [sys.executable, "-u", *sys.argv, "--work", arguments.work, "--worker", name]
    started = time.perf_counter()
    with log_path.open("w") as log, suppress(subprocess.TimeoutExpired):
        subprocess.run(command, stdout=log, stderr=log, timeout=arguments.timeout)
    row = json.loads(row_path.read_text()) | {"Case": name, "Seconds": round(time.perf_counter() - started)}
    return row, log_path.read_text(errors="replace")


def write_subset(corpus, output_path, row_count):
    """Write the first `row_count` train rows, and a fifth as many test rows."""
    rows = read(corpus)
    train_rows, test_rows = ([row for row in rows if row["split"] == split] for split in ("train", "test"))
    write(output_path, train_rows[:row_count] + test_rows[: max(1, row_count // 5)])


def run_cases(arguments):
    """Print the log of each failed case and then the table. Return whether every case passed."""
    write_subset(arguments.corpus, arguments.work / "corpus.csv", arguments.rows)
    names = arguments.cases or [
        name
        for name, case in CASES.items()
        if (arguments.boxes or not case.detects) and (arguments.device == "cuda" or not case.float16)
    ]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(partial(run_case_process, arguments=arguments), names))
    failures = [(row, log) for row, log in results if row["Result"] != "ok"]
    for row, log in failures:
        print(f"## {row['Case']}: {row['Result']}", *log.splitlines()[-40:], "", sep="\n")
    device_name = torch.cuda.get_device_name() if arguments.device == "cuda" else arguments.device
    print(f"{device_name}, Python {platform.python_version()}, torch {torch.__version__}\n")
    for cells in (
        COLUMNS,
        ["---"] * len(COLUMNS),
        *([row.get(c, "") for c in COLUMNS] for row, _ in results),
    ):
        print("|", " | ".join(map(str, cells)), "|")
    return not failures


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--boxes", type=Path)
    parser.add_argument("--device", choices=("cuda", "mps", "cpu"), default="cuda")
    parser.add_argument("--cases", nargs="+", choices=CASES, help="default: all that can run")
    parser.add_argument("--rows", type=int, default=40, help="number of train rows")
    parser.add_argument("--steps", type=int, default=20, help="training steps in each stage")
    parser.add_argument("--detector-steps", type=int, default=200, help="too few find no hands")
    parser.add_argument("--set", action="append", default=[], help="a recipe setting for every case")
    parser.add_argument("--jobs", type=int, default=1, help="number of cases that run at once")
    parser.add_argument("--timeout", type=float, help="seconds for each case")
    parser.add_argument("--work", type=Path, help="a new directory that keeps the models and logs")
    parser.add_argument("--worker", choices=CASES, help=argparse.SUPPRESS)
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    if arguments.worker:
        logging.basicConfig(format="%(relativeCreated)7d ms %(message)s")
        logging.getLogger("signscribe").setLevel(logging.INFO)
        CaseRunner(arguments.worker, arguments).run()
        return
    with tempfile.TemporaryDirectory() as temporary_directory:
        arguments.work = arguments.work or Path(temporary_directory)
        sys.exit(not run_cases(arguments))


if __name__ == "__main__":
    main()
