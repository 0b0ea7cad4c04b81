"""Trains the hand detector alone, into a file that any number of LS-HAN runs can use."""

import logging
from pathlib import Path

import torch

from signscribe.core.errors import SignscribeError
from signscribe.core.files import atomic, refuse_existing, require_writable
from signscribe.networks.devices import pick_device
from signscribe.training.checkpoint import check_seed, resumable
from signscribe.training.lshan.detector import DetectorJob
from signscribe.training.lshan.settings import HandSettings
from signscribe.training.lshan.stage import Stages

_log = logging.getLogger(__name__)


def run(
    out: Path, hands: HandSettings, weights: str, seed: int, resume: bool, overwrite: bool, device: str
) -> dict[str, float]:
    check_seed(seed)
    if out.suffix != ".safetensors" or out.is_dir():
        raise SignscribeError(f"{out}: a detector is one file, whose name ends in .safetensors")
    refuse_existing(out, overwrite)
    require_writable(out)
    stages = Stages.beside(out, seed, pick_device(device), may_exist=resume or overwrite)
    job = DetectorJob(hands, weights, ("train", "dev", "test"))
    stages.begin(resume)
    with resumable(), torch.random.fork_rng(devices=[]):
        job.fit(stages)
    scores = job.scores(job.graph())
    with atomic(out, check=lambda: refuse_existing(out, overwrite)) as scratch:
        scratch.write_bytes(job.serialised())
    stages.remove()
    _log.info("Wrote %s", out)
    return scores
