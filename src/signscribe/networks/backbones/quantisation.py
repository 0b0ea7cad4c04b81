"""Marks a backbone's convolutions as 8-bit, in the form that ONNX exports and OpenVINO runs as integers."""

import copy
from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

_WEIGHT_LIMIT = 63
"""Seven bits, since processors without VNNI overflow on sums of full 8-bit products."""


class _Rounded(nn.Module):
    """A parametrisation of a weight, with a scale for each output channel."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.scale = nn.Buffer(weight.detach().abs().amax((1, 2, 3)).clamp(min=1e-12) / _WEIGHT_LIMIT)
        self.zero = nn.Buffer(torch.zeros(len(weight), dtype=torch.int32))

    def forward(self, weight: Tensor) -> Tensor:
        return torch.fake_quantize_per_channel_affine(weight, self.scale, self.zero, 0, -128, 127)


def quantised(encoder: nn.Module, samples: Iterable[Tensor]) -> nn.Module:
    """A copy whose convolutions round their weights, and their inputs to the range seen on the samples.

    Depthwise convolutions are left as they are: they gain little speed and lose most accuracy.
    """
    encoder = copy.deepcopy(encoder).eval()
    layers = [layer for layer in encoder.modules() if isinstance(layer, nn.Conv2d) and layer.groups == 1]
    seen: dict[nn.Module, list[tuple[float, float]]] = defaultdict(list)

    def record(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        seen[layer].append((min(0, inputs[0].min().item()), max(1e-6, inputs[0].max().item())))

    def round_input(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        low, high = (sum(ends) / len(ends) for ends in zip(*seen[layer], strict=True))
        scale = (high - low) / 255
        return torch.fake_quantize_per_tensor_affine(inputs[0], scale, round(-low / scale), 0, 255)

    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    with torch.no_grad():
        for pictures in samples:
            encoder(pictures)
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        layer.register_forward_pre_hook(round_input)
        parametrize.register_parametrization(layer, "weight", _Rounded(layer.weight))
    return encoder
