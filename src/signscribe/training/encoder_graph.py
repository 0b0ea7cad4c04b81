"""A picture encoder as an ONNX graph, checked against torch."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from signscribe.core.errors import SignscribeError
from signscribe.core.types import Pixels
from signscribe.features.pictures.kinds import ClipFeatures, PictureKind
from signscribe.networks.backbones.quantisation import quantised
from signscribe.networks.devices import picture_runner
from signscribe.networks.export import to_onnx
from signscribe.recognizer.encoders import OUTPUT, graph_runner

_log = logging.getLogger(__name__)
SAMPLE_FRAMES, _TRACED_FRAMES = 12, 5
_FLOAT_ERROR, _INTEGER_ERROR = 0.2, 0.15
"""How far a graph's vectors may be from torch's, as a share of their length. Its floats may have 16 bits."""


def blocks(kind: PictureKind) -> Pixels:
    """Pictures of random blocks of colour, for trying a graph on."""
    parts = (3,) if isinstance(kind, ClipFeatures) else ()
    shape, places = (kind.filled(SAMPLE_FRAMES), *parts, 4, 4, 3), np.arange(kind.size) * 4 // kind.size
    return (
        np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8).take(places, -2).take(places, -3)
    )


def float_graph(encoder: torch.nn.Module, kind: PictureKind, samples: Sequence[Pixels]) -> bytes:
    name = "The C3D" if isinstance(kind, ClipFeatures) else kind.backbone
    refusal = f"{name} cannot be exported for transcription"
    try:
        graph, error = _exported(encoder, encoder, kind, samples)
    except RuntimeError as cause:
        raise SignscribeError(f"{refusal}: {str(cause).strip().splitlines()[0]}") from cause
    if not error <= _FLOAT_ERROR:
        raise SignscribeError(f"{refusal}: its graph differs from torch by {error:.0%}")
    return graph


def integer_graph(encoder: torch.nn.Module, kind: PictureKind, samples: Sequence[Pixels]) -> bytes | None:
    """None if 8 bits would change the samples' vectors too much."""
    graph, error = _exported(quantised(encoder, map(torch.from_numpy, samples)), encoder, kind, samples)
    if error <= _INTEGER_ERROR:
        _log.info("The backbone is exported in 8 bits, which changes its vectors by %.0f%%", 100 * error)
        return graph
    _log.info("The backbone stays in floats: 8 bits would change its vectors by %.0f%%", 100 * error)
    return None


def _exported(
    encoder: torch.nn.Module, original: torch.nn.Module, kind: PictureKind, samples: Sequence[Pixels]
) -> tuple[bytes, float]:
    graph = to_onnx(encoder, {"pictures": samples[0][: kind.filled(_TRACED_FRAMES)]}, [OUTPUT], 0)
    found, expected = (
        np.concatenate(list(map(run, samples)))
        for run in (graph_runner(graph), picture_runner(original, mixed=False))
    )
    return graph, float(np.linalg.norm(found - expected)) / max(1e-12, float(np.linalg.norm(expected)))
