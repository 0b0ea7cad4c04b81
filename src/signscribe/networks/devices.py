"""Chooses where torch runs, and runs a network there on NumPy arrays."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any

import torch
from numpy.typing import NDArray

from signscribe.core.devices import check_device
from signscribe.core.errors import SignscribeError
from signscribe.core.types import Floats, Pixels


def pick_device(name: str) -> torch.device:
    """`auto` is CUDA if there is one, then an Apple GPU, then the CPU."""
    check_device(name)
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, there in available.items() if there)
    if not available[name]:
        raise SignscribeError(f"torch finds no {name} device on this machine. Use --device cpu.")
    return torch.device(name)


def pick_training_device(name: str, reads_pictures: bool) -> torch.device:
    """Return `pick_device(name)`, except that `auto` uses an Apple GPU only if `reads_pictures` is set.

    The networks on landmarks run many small kernels per step, and are sized for a CPU.
    """
    device = pick_device(name)
    if name == "auto" and device.type == "mps" and not reads_pictures:
        return torch.device("cpu")
    return device


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that the device is fast at, if any."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else None


def runner(network: torch.nn.Module, outputs: Sequence[str]) -> Callable[..., dict[str, Floats]]:
    """Put the network in evaluation mode, and return a function that stands in for its exported graph."""
    network.eval()
    device = next(network.parameters()).device

    def run(*inputs: NDArray[Any]) -> dict[str, Floats]:
        with torch.inference_mode():
            found = network(*(torch.from_numpy(array).to(device) for array in inputs))
        return {name: tensor.cpu().numpy() for name, tensor in zip(outputs, found, strict=True)}

    return run


def picture_runner(encoder: torch.nn.Module, mixed: bool) -> Callable[[Pixels], Floats]:
    """The same for a picture encoder, in 16 bits if `mixed` and the device is fast at them.

    Calls from several threads take turns.
    """
    encoder.eval()
    device, turn = next(encoder.parameters()).device, Lock()
    half = half_precision(device) if mixed else None

    def run(pictures: Pixels) -> Floats:
        with turn, torch.inference_mode(), torch.autocast(device.type, half, enabled=half is not None):
            return encoder(torch.from_numpy(pictures).to(device)).float().cpu().numpy()

    return run
