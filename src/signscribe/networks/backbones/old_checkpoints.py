"""Reads the tensors of a checkpoint from before torch 1.6, as the published Kinetics weights are.

torch opens that format only by running its pickles. Here they can build nothing but containers and
descriptions of tensors. The file has three pickles of header, the object, a list of storage keys, and then
each storage as a count and its little-endian values.
"""

import pickle
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any, BinaryIO

import torch
from torch import Tensor

_TYPES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


@dataclass
class _View:
    storage: tuple[str, int]
    """Its key, and where in it this view of it starts."""
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, encoding="latin1")
        self.types: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *parts: _View(*parts[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in _TYPES:
                return _TYPES[name]
            case ("torch", "Size") | ("__builtin__", "set"):
                return tuple
        raise pickle.UnpicklingError(f"{module}.{name} is not part of a tensor")

    def persistent_load(self, pid: Any) -> tuple[str, int]:
        _, kind, key, _, _, view = pid
        self.types[key] = kind
        return key, view[1] if view else 0


def read_old(file: BinaryIO) -> Any:
    """The stored object, with tensors in its dictionaries. A damaged file raises what unpickling can."""
    magic, _, _ = (_Unpickler(file).load() for _ in range(3))
    if magic != torch.serialization.MAGIC_NUMBER:
        raise pickle.UnpicklingError("It is no checkpoint")
    reader = _Unpickler(file)
    stored, keys, data = reader.load(), _Unpickler(file).load(), bytearray(file.read())
    storages: dict[str, Tensor] = {}
    at = 0
    for key in keys:
        kind, count, at = reader.types[key], int.from_bytes(data[at : at + 8], "little"), at + 8
        values = torch.frombuffer(data, dtype=kind, count=count, offset=at) if count else torch.empty(0)
        storages[key], at = values.clone(), at + values.nbytes
    if at != len(data):
        raise pickle.UnpicklingError("Its tensors do not end where it does")

    def filled(value: Any) -> Any:
        if isinstance(value, _View):
            key, start = value.storage
            return storages[key].as_strided(value.shape, value.strides, start + value.offset)
        return {name: filled(one) for name, one in value.items()} if isinstance(value, dict) else value

    return filled(stored)
