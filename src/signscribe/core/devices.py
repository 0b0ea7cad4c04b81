"""The names of the devices that a network can run on."""

from typing import Literal, get_args

from signscribe.core.errors import SignscribeError

DeviceName = Literal["auto", "cpu", "cuda", "mps"]


def check_device(name: str) -> None:
    *others, last = names = get_args(DeviceName)
    if name not in names:
        raise SignscribeError(f"The device must be {', '.join(others)} or {last}, not {name!r}")
