"""Runs an ONNX or TFLite graph on the CPU, with OpenVINO."""

import hashlib
import io
import sys
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signscribe.core.errors import SignscribeError
from signscribe.core.files import atomic, cache_folder
from signscribe.core.parallel import cores, crowded
from signscribe.core.types import Floats

# Importing OpenVINO imports its model converter, which sends a usage event. Inference does not need it.
_CONVERTER = "openvino.tools.ovc"
if _hide := _CONVERTER not in sys.modules:
    sys.modules[_CONVERTER] = None  # type: ignore[assignment]
try:
    import openvino
finally:
    if _hide:
        del sys.modules[_CONVERTER]

# The first array that OpenVINO's bindings see sets up NumPy's interface under a C++ lock while Python's is
# released. Two threads that get there together deadlock, so it is done here, before any thread can.
_ = openvino.Tensor(np.zeros(1, np.uint8), shared_memory=True).data
_core = openvino.Core()
_MAX_STREAMS = 8
_WORTH_KEEPING = 32 * 2**20
"""Bytes."""


def _only(model: Any, outputs: Sequence[str]) -> Any:
    """Leaving out the other outputs leaves out the layers that only they need."""
    return openvino.Model([model.output(name).get_node() for name in outputs], model.get_parameters())


def _compile(model: Callable[[], Any], settings: dict[str, Any], identity: object = None) -> Any:
    """With an `identity`, a copy is kept in the cache. OpenVINO's own cache would run a damaged one."""
    settings = {"ENABLE_CPU_PINNING": False, **settings}
    if identity is None:
        return _core.compile_model(model(), "CPU", settings)
    processor = [
        _core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    key = hashlib.sha256(repr((identity, settings, processor, openvino.__version__)).encode()).hexdigest()
    file = cache_folder() / "compiled" / key
    if file.is_file():  # Opening a pipe would block.
        with suppress(OSError, RuntimeError), file.open("rb") as stream:
            checksum, stored = stream.read(4), stream.read()
            if checksum == _checksum(key, stored):
                return _core.import_model(io.BytesIO(stored), "CPU", settings)
    compiled = _core.compile_model(model(), "CPU", settings)
    with suppress(SignscribeError, RuntimeError), atomic(file) as scratch:  # The copy only saves time.
        exported = compiled.export_model().getvalue()
        scratch.write_bytes(_checksum(key, exported) + exported)
    return compiled


def _checksum(key: str, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(4)


class Graph:
    """A compiled graph. Any number of threads may use it at once."""

    def __init__(self, compiled: Any, outputs: Sequence[str]) -> None:
        self._compiled, self._outputs = compiled, tuple(outputs)
        self._idle: SimpleQueue[Any] = SimpleQueue()

    @classmethod
    def exact(cls, onnx: bytes, outputs: Sequence[str], keep: bool = False) -> Graph:
        """An ONNX graph in 32-bit floats. If it is small, the cache can `keep` it compiled."""
        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
        identity = (hashlib.sha256(onnx).digest(), outputs) if keep and len(onnx) < _WORTH_KEEPING else None
        return cls(_compile(lambda: _only(_core.read_model(onnx), outputs), settings, identity), outputs)

    @classmethod
    def for_pictures(cls, path: Path, digest: str, outputs: Sequence[str], black: float) -> Graph:
        """A graph that is given RGB bytes and expects them scaled from `black` to 1.

        It runs in the processor's fastest float type. The networks are too small to share between
        cores, so each call has one, and several calls run side by side.
        """

        def model() -> Any:
            steps, scale = openvino.preprocess.PrePostProcessor(_core.read_model(path)), 255 / (1 - black)
            steps.input().tensor().set_element_type(openvino.Type.u8)
            floats = steps.input().preprocess().convert_element_type(openvino.Type.f32)
            floats.mean(-black * scale).scale(scale)
            return _only(steps.build(), outputs)

        streams = min(cores(), _MAX_STREAMS)
        settings = {"NUM_STREAMS": str(streams), "INFERENCE_NUM_THREADS": streams}
        return cls(_compile(model, settings, (digest, outputs, black)), outputs)

    @classmethod
    def large(cls, onnx: bytes, outputs: Sequence[str], exact: bool = False) -> Graph:
        """An ONNX graph with enough work in one call for every core, in the fastest float type or 32 bits."""
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": cores()}
        settings |= {"INFERENCE_PRECISION_HINT": "f32"} if exact else {}
        return cls(_compile(lambda: _only(_core.read_model(onnx), outputs), settings), outputs)

    def start(self, *arrays: NDArray[Any]) -> Callable[[], dict[str, Floats]]:
        """Start a run. The function returned waits for its outputs; call it once."""
        try:
            request = self._idle.get_nowait()
        except Empty:
            request = self._compiled.create_infer_request()
        inputs = arrays[0] if len(arrays) == 1 else list(arrays)  # OpenVINO dispatches a list more slowly.
        if background := not crowded():
            request.start_async(inputs, share_inputs=True)
        else:  # With no core to spare, handing it to another thread only costs time.
            request.infer(inputs, share_inputs=True, share_outputs=True)

        def wait() -> dict[str, Floats]:
            if background:
                request.wait()
            found = {name: request.get_output_tensor(n).data.copy() for n, name in enumerate(self._outputs)}
            self._idle.put(request)
            return found

        return wait

    def __call__(self, *arrays: NDArray[Any]) -> dict[str, Floats]:
        return self.start(*arrays)()
