"""A torch module to ONNX and to safetensors."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from safetensors.torch import save


def serialised(module: torch.nn.Module, metadata: dict[str, str] | None = None) -> bytes:
    return save({name: tensor.cpu().contiguous() for name, tensor in module.state_dict().items()}, metadata)


def to_onnx(
    module: torch.nn.Module, examples: dict[str, NDArray[Any]], outputs: Sequence[str], axis: int | None
) -> bytes:
    """Trace it on an example of each input. Those and the outputs may have any length along `axis`."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(map(torch.from_numpy, examples.values())),
            buffer,  # type: ignore[arg-type]
            input_names=list(examples),
            output_names=list(outputs),
            dynamic_axes={
                name: {axis: f"{name}_steps"} for name in (*examples, *outputs) if axis is not None
            },
            dynamo=False,
        )
    return buffer.getvalue()
