"""Continuous sign language recognition: video in, timed glosses out.

>>> model = signscribe.load("my-model")
>>> for sign in model.transcribe("clip.mp4"):
...     print(sign.gloss, sign.start, sign.end, sign.confidence)
"""

# Lazy, so that `--help` and transcription load only what they need.
lazy from importlib import metadata

lazy from signscribe.core.errors import SignscribeError
lazy from signscribe.core.types import Sign, Transcript
lazy from signscribe.corpus.importing import prepare
lazy from signscribe.delivery.saving import save
lazy from signscribe.evaluation.aligning import align
lazy from signscribe.evaluation.files import score
lazy from signscribe.evaluation.model import evaluate
lazy from signscribe.features.export import extract
lazy from signscribe.recognizer import Recognizer, load
lazy from signscribe.studio import serve
lazy from signscribe.training import train, train_hands
lazy from signscribe.training.preparation import check

__all__ = [
    "Recognizer",
    "Sign",
    "SignscribeError",
    "Transcript",
    "align",
    "check",
    "evaluate",
    "extract",
    "load",
    "prepare",
    "save",
    "score",
    "serve",
    "train",
    "train_hands",
]


def __getattr__(name: str) -> str:
    """Provide `__version__` on demand, since reading the package metadata would slow every start."""
    if name == "__version__":
        return metadata.version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
