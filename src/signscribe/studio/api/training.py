"""The one training run."""

from fastapi import APIRouter

from signscribe.studio.api import Studio
from signscribe.studio.runs import Run

router = APIRouter(tags=["Train"])


@router.get("/training")
def watch_training(studio: Studio) -> Run:
    return studio.runs.latest


@router.post("/training", status_code=202)
def start_training(studio: Studio, demo: bool = False) -> Run:
    """Train a new model on the corpus, going on from an unfinished run if its examples are the same.

    With `demo`, draw a signer in a folder of their own, and train on that.
    """
    studio.runs.start(demo)
    return studio.runs.latest


@router.delete("/training", status_code=202)
def cancel_training(studio: Studio) -> Run:
    studio.runs.cancel()
    return studio.runs.latest
