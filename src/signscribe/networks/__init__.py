"""The trainable models, each beside its settings and its losses. Only the settings import without torch."""

from importlib.util import find_spec

from signscribe.core.errors import SignscribeError
from signscribe.networks.ctm import CtmSettings as CtmSettings
from signscribe.networks.default import DefaultSettings as DefaultSettings
from signscribe.networks.lshan import LshanSettings as LshanSettings
from signscribe.networks.rgb import RgbSettings as RgbSettings

NetworkSettings = DefaultSettings | CtmSettings | RgbSettings | LshanSettings


def has_torch(*others: str) -> bool:
    return all(map(find_spec, ("torch", "accelerate", "onnx", "matplotlib", *others)))


def require_torch(purpose: str, *others: str) -> None:
    if not has_torch(*others):
        raise SignscribeError(
            f"{purpose} needs the train extra. Install signscribe again with [train] after its folder or "
            'wheel, as in: pip install ".[train]"'
        )
