"""A manifest to a model folder. Recipes and the corpus check import without torch."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path

from msgspec.structs import replace

from signscribe.core.errors import SignscribeError
from signscribe.core.team import launched
from signscribe.networks import require_torch
from signscribe.recognizer import Recognizer, load
from signscribe.recognizer.shared import local_folder
from signscribe.training.recipe import Overrides, load_recipe
lazy from signscribe.training.lshan.alone import run as run_detector
lazy from signscribe.training.run import run as run_recipe


def train(
    corpus: str | PathLike[str],
    out: str | PathLike[str],
    *,
    recipe: str | PathLike[str] = "default",
    settings: Overrides = (),
    from_model: str | PathLike[str] | None = None,
    seed: int = 0,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
) -> Recognizer:
    """Train on a manifest's `train` rows, write the model folder `out`, and return the model.

    `settings` changes the recipe, as `{"training.steps": 500}` or `["training.steps=500"]`.
    `from_model` is a model folder to adapt to these rows' signers, and to add their new glosses to.
    Under `torchrun`, every process must call it.

    Raises:
        SignscribeError: The input is invalid, or the run has learned nothing. `out` is then unchanged.
    """
    chosen = load_recipe(recipe, settings)
    require_torch("Training")
    start = None if from_model is None else local_folder(from_model)
    with launched():
        run_recipe(Path(corpus), Path(out), chosen, start, seed, resume, overwrite, device)
    return load(out, device)


def train_hands(
    boxes: str | PathLike[str] | Sequence[str | PathLike[str]],
    out: str | PathLike[str],
    *,
    recipe: str | PathLike[str] = "lshan-small",
    settings: Overrides = (),
    seed: int = 0,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
) -> dict[str, float]:
    """Train a hand detector on one set of boxes, fine-tune it on any others, and write the file `out`.

    Returns its AP50 on the last set's `dev` and `test` pictures, where it has them.
    """
    chosen = load_recipe(recipe, settings)
    sources = tuple(fspath(one) for one in ([boxes] if isinstance(boxes, str | PathLike) else boxes))
    if not sources or chosen.hands.sources:
        raise SignscribeError("Name the boxes as arguments, and not with hands.boxes")
    require_torch("Training", "timm")
    hands = replace(chosen.hands, boxes=sources)
    return run_detector(Path(out), hands, chosen.pretrained.frames, seed, resume, overwrite, device)
