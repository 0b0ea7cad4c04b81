"""Reads a user's checkpoint, as weights only, and checks it against the network that it is for."""

import logging
import pickle
import struct
from pathlib import Path
from zipfile import is_zipfile

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from signscribe.core.errors import SignscribeError
from signscribe.core.hub import downloading
from signscribe.networks.backbones.old_checkpoints import read_old

_HUB_FILE = "model.safetensors"
UNREADABLE = (
    RuntimeError,
    EOFError,
    LookupError,
    ValueError,
    struct.error,
    pickle.PickleError,
    SafetensorError,
)


def _stored(path: Path) -> object:
    with path.open("rb") as file:
        if path.suffix == ".safetensors":
            return load_file(path)
        return torch.load(file, "cpu", weights_only=True) if is_zipfile(path) else read_old(file)


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """The tensors at its top level or under `state_dict` or `model`, without DataParallel's prefix."""
    try:
        stored = _stored(path)
    except OSError as error:
        raise SignscribeError(f"{path}: {error.strerror or error}") from error
    except (*UNREADABLE, TypeError, AttributeError, OverflowError, MemoryError) as error:
        raise SignscribeError(
            f"{path}: it is damaged, is no checkpoint, or holds code as well as weights, which is never run."
        ) from error
    weights = stored.get("state_dict", stored.get("model", stored)) if isinstance(stored, dict) else None
    if not isinstance(weights, dict):
        raise SignscribeError(f"{path}: it holds no named weights")
    return {str(name).removeprefix("module."): w for name, w in weights.items() if isinstance(w, Tensor)}


def load_checked(network: nn.Module, weights: dict[str, Tensor], source: Path, expected: str) -> None:
    """Every tensor must be there in its shape. The classifier may be left over, but not a deeper layer."""
    wanted = {name: w for name, w in network.state_dict().items() if not name.endswith("num_batches_tracked")}
    refusal = f"{source}: these are not the weights of {expected}:"
    for name, tensor in wanted.items():
        if name not in weights:
            raise SignscribeError(f"{refusal} {name} is missing")
        if weights[name].shape != tensor.shape:
            raise SignscribeError(
                f"{refusal} {name} has the shape {tuple(weights[name].shape)}, not {tuple(tensor.shape)}"
            )
        if not weights[name].isfinite().all():
            raise SignscribeError(f"{source}: {name} has values that are not finite")
    parts = {name.split(".")[0] for name in wanted} - {"head"}
    for name in sorted(weights.keys() - network.state_dict().keys()):
        if name.split(".")[0] in parts:
            raise SignscribeError(f"{refusal} it has no place for {name}")
    network.load_state_dict({name: weights[name] for name in wanted}, strict=False)


def hub_file(repository: str) -> str:
    """A model's weights from the Hugging Face hub. Once they are in its cache, nothing goes online."""
    if isinstance(cached := try_to_load_from_cache(repository, _HUB_FILE), str):
        return cached
    logging.getLogger(__name__).info("Downloading %s from the Hugging Face hub (once)", repository)
    advice = "To work offline, name a copy of that file with --set pretrained.frames=FILE."
    with downloading(f"{_HUB_FILE} of {repository}", advice):
        return hf_hub_download(repository, _HUB_FILE)
