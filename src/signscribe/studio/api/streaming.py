"""Frames in and glosses out, over a WebSocket."""

import asyncio
import math
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

import msgspec
import numpy as np
from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool

from signscribe.core import points
from signscribe.core.errors import SignscribeError
from signscribe.core.region import parse_region
from signscribe.core.types import Floats, Person, Pixels
from signscribe.features.kinds import LandmarkFeatures
from signscribe.features.landmarks.networks import compile_all
from signscribe.media.stills import decode_picture
from signscribe.recognizer import Recognizer
from signscribe.studio import limits, models
from signscribe.studio.api import ModelName, Region, Studio

DESCRIPTION = """Errors are `{"detail": message}`. Send the token from the studio's address as
`Authorization: Bearer TOKEN`, or as `token` in the query. On loopback, `/api/transcribe`, `/api/stream` and
`/api/track` need it only if the studio was given a token of your own.

**WebSocket `/api/stream?model=&person=&region=`** recognises frames as they come. It first sends
`{"rate", "limbs"}`: the frames a second that it measures, and the landmarks to join. It answers each message
with `{"time", "final", "provisional"}`, and for a picture also with its `landmarks`. A message is one of:

- binary: the time in seconds as a little-endian 64-bit float, then a JPEG, PNG or WebP picture
- `{"time": seconds, "landmarks": [[x, y] or null, for each of 93 points]}`
- `{"finish": true}`, which makes the rest final and closes the stream

An error also makes the rest final, in a last message that has a `detail`.
**`/api/track`** takes pictures in the same way, needs no model, and gives only the landmarks.
"""
_TIME = struct.Struct("<d")
Reply = dict[str, Any]
router = APIRouter()


class _Text(msgspec.Struct, forbid_unknown_fields=True):
    time: float = math.nan
    landmarks: list[tuple[float, float] | None] = []
    finish: bool = False


def _picture(message: bytes) -> tuple[Callable[[], Pixels], float]:
    """It is decoded only if it is to be measured."""
    if len(message) <= _TIME.size or not abs(time := _TIME.unpack_from(message)[0]) < 1e12:
        raise SignscribeError("A binary message is the time in seconds as 8 bytes, and then a picture")
    return partial(decode_picture, message[_TIME.size :], limits.FRAME_PIXELS), time


def _listed(landmarks: Floats | None) -> list[list[float] | None]:
    places = [] if landmarks is None else landmarks.astype(float).round(1).tolist()
    return [None if math.isnan(x) else [x, y] for x, y in places]


class _Tracking:
    def __init__(self, person: Person, region: str | None) -> None:
        features = LandmarkFeatures()
        self.rate = features.rate
        self.finished = False
        self._track = features.follower(person, parse_region(region))

    def answer(self, message: bytes | str) -> Reply:
        pixels, time = _picture(message if isinstance(message, bytes) else b"")
        return {"time": time, "landmarks": _listed(self._track(time, pixels()))}

    def finish(self) -> Reply:
        return {}


class _Recognising:
    def __init__(self, model: Recognizer, person: Person, region: str | None) -> None:
        if not isinstance(model.features, LandmarkFeatures):
            raise SignscribeError("This model reads whole videos, so it cannot run live. Use it in Review.")
        self.rate = model.features.rate
        self.finished = False
        self._stream = model.stream(person, region)

    def answer(self, message: bytes | str) -> Reply:
        if isinstance(message, bytes):
            update = self._stream.push(*_picture(message))
            return asdict(update) | {"landmarks": _listed(self._stream.measured)}
        try:
            text = msgspec.json.decode(message, type=_Text)
        except msgspec.DecodeError as error:
            raise SignscribeError(f"The message has neither landmarks nor finish: {error}") from error
        if text.finish:
            return self.finish()
        if len(text.landmarks) != points.COUNT:
            raise SignscribeError(f"The message has {len(text.landmarks)} landmarks, and not {points.COUNT}")
        landmarks = np.array([point or (math.nan, math.nan) for point in text.landmarks])
        return asdict(self._stream.push(landmarks, text.time))

    def finish(self) -> Reply:
        self.finished = True
        return asdict(self._stream.finish())


@router.websocket("/stream")
async def stream(
    studio: Studio, socket: WebSocket, model: ModelName = None, person: Person = "auto", region: Region = None
) -> None:
    await _converse(
        studio, socket, lambda: _Recognising(models.loaded(studio.workspace, model), person, region)
    )


@router.websocket("/track")
async def track(studio: Studio, socket: WebSocket, person: Person = "auto", region: Region = None) -> None:
    await _converse(studio, socket, lambda: _Tracking(person, region))


async def _converse(studio: Studio, socket: WebSocket, begin: Callable[[], _Tracking | _Recognising]) -> None:
    """A refusal comes as a message, since a page cannot read why a handshake failed."""
    await socket.accept()
    reader = None
    with suppress(WebSocketDisconnect):
        try:
            with studio.streams:
                reader = await run_in_threadpool(begin)
                await run_in_threadpool(compile_all)
                await socket.send_json({"rate": reader.rate, "limbs": points.JOINED})
                while not reader.finished:
                    await socket.send_json(
                        await run_in_threadpool(reader.answer, await _next_message(socket))
                    )
            await socket.close()
        except SignscribeError as error:
            rest = await run_in_threadpool(reader.finish) if reader else {}
            await socket.send_json(rest | {"detail": studio.workspace.plain(error)})
            await socket.close(1013 if getattr(error, "status", 0) == 429 else 1008)


async def _next_message(socket: WebSocket) -> bytes | str:
    try:
        message = await asyncio.wait_for(socket.receive(), limits.SILENCE)
    except TimeoutError as error:
        raise SignscribeError(f"No picture came for {limits.SILENCE} seconds.") from error
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return message.get("text") or message.get("bytes") or b""
