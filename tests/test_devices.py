"""The choice of the training device, for each kind of machine."""

import pytest
import torch

from signscribe import SignscribeError, train
from signscribe.networks.devices import pick_training_device


def simulate_gpu(monkeypatch, gpu_type):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu_type == "cuda")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: gpu_type == "mps")


@pytest.mark.parametrize(
    ("gpu_type", "name", "reads_pictures", "expected"),
    [
        ("mps", "auto", False, "cpu"),
        ("mps", "auto", True, "mps"),
        ("mps", "mps", False, "mps"),
        ("mps", "cpu", True, "cpu"),
        ("cuda", "auto", False, "cuda"),
        ("cuda", "auto", True, "cuda"),
        (None, "auto", True, "cpu"),
    ],
)
def test_auto_skips_only_an_apple_gpu_for_landmarks(monkeypatch, gpu_type, name, reads_pictures, expected):
    simulate_gpu(monkeypatch, gpu_type)
    assert pick_training_device(name, reads_pictures) == torch.device(expected)


def test_unavailable_device_is_refused(monkeypatch):
    simulate_gpu(monkeypatch, "mps")
    with pytest.raises(SignscribeError, match="torch finds no cuda device"):
        pick_training_device("cuda", reads_pictures=False)


def test_train_runs_landmark_recipe_on_cpu_on_apple_machine(monkeypatch, small_corpus, tmp_path):
    def report_device(job, state, device):
        raise RuntimeError(f"device={device}")

    simulate_gpu(monkeypatch, "mps")
    monkeypatch.setattr("signscribe.training.run.Trainer", report_device)
    with pytest.raises(RuntimeError, match="device=cpu"):
        train(small_corpus, tmp_path / "model")
