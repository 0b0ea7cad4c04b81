"""An ELAN file's tiers, with a start and an end for every annotation."""

import math
import unicodedata
from collections import defaultdict
from functools import partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from signscribe.core.errors import SignscribeError
from signscribe.formats.text import to_number
from signscribe.formats.xml import Element, read_xml

Times = dict[str, tuple[float, float]]


class Annotation(NamedTuple):
    start: float
    """Seconds on ELAN's clock. A medium's own clock is later by its origin."""
    end: float
    text: str


class Tier(NamedTuple):
    name: str
    participant: str
    annotations: list[Annotation]
    """In order of time, empty ones too."""
    childless_parents: tuple[Annotation, ...] = ()
    """For a tier of reference annotations: the parent tier's annotations to which none of them refers."""

    @property
    def filled(self) -> list[Annotation]:
        return [annotation for annotation in self.annotations if annotation.text]


def read_document(path: Path) -> Element:
    root = read_xml(path)
    if root.tag != "ANNOTATION_DOCUMENT" or root.find("HEADER") is None:
        raise SignscribeError(f"{path}: it is XML, but not an ELAN file")
    return root


def read_tiers(path: Path, root: Element) -> list[Tier]:
    """A dependent tier without a participant has its parent's."""
    elements = {tier.get("TIER_ID", ""): tier for tier in root.iterfind("TIER")}
    if len(elements) < len(root.findall("TIER")):
        raise SignscribeError(f"{path}: it is damaged: two tiers have the same name")
    parents = {name: {tier.get("PARENT_REF")} & elements.keys() for name, tier in elements.items()}
    clock, times, tiers = _Clock(path, root), Times(), dict[str, Tier]()
    try:
        for name in map(str, TopologicalSorter(parents).static_order()):
            tier, parent = elements[name], "".join(map(str, parents[name]))
            aligned, referring = (
                tier.findall(f"ANNOTATION/{kind}_ANNOTATION") for kind in ("ALIGNABLE", "REF")
            )
            own = [*clock.times(aligned), *_shares(referring, times)]
            times |= {element.get("ANNOTATION_ID", ""): span for element, span in own}
            annotations = [Annotation(*span, _value(element)) for element, span in own]
            participant = tier.get("PARTICIPANT", "").strip() or (parent and tiers[parent].participant)
            composed = partial(unicodedata.normalize, "NFC")
            annotations.sort(key=lambda annotation: annotation[:2])
            parent_spans = {times[element.get("ANNOTATION_REF", "")] for element in referring}
            candidates = tiers[parent].annotations if parent and referring else []
            childless_parents = tuple(one for one in candidates if one[:2] not in parent_spans)
            tiers[name] = Tier(composed(name), composed(participant), annotations, childless_parents)
    except CycleError as error:
        raise SignscribeError(
            f"{path}: it is damaged: the tier {error.args[1][0]!r} depends on itself"
        ) from error
    except KeyError as error:
        raise SignscribeError(
            f"{path}: it is damaged: the tier {name!r} refers to {error}, which is not there"
        ) from error
    return [tiers[name] for name in elements]


def _value(annotation: Element) -> str:
    return "".join(
        text for value in annotation.iterfind("ANNOTATION_VALUE") for text in value.itertext()
    ).strip()


def seconds_in(path: Path, element: Element, attribute: str) -> float:
    """An attribute in seconds. NaN if it is not there."""
    if not (written := element.get(attribute, "").strip()):
        return math.nan
    if not abs(value := to_number(written)) < 2**32:
        raise SignscribeError(f"{path}: line {element.sourceline}: {attribute} is no time: {written[:40]!r}")
    return value / 1000


class _Clock:
    """The time slots. Parent tiers ask first, so that a child's unaligned slots lie within its parent's."""

    def __init__(self, path: Path, root: Element) -> None:
        slots = root.iterfind("TIME_ORDER/TIME_SLOT")
        self._slots = {slot.get("TIME_SLOT_ID", ""): seconds_in(path, slot, "TIME_VALUE") for slot in slots}
        values = np.array(list(self._slots.values()))
        known = np.flatnonzero(~np.isnan(values))
        guesses = (
            np.interp(np.arange(len(values)), known, values[known]) if len(known) else np.zeros(len(values))
        )
        self._by_order = dict(zip(self._slots, guesses.tolist(), strict=True))

    def times(self, annotations: list[Element]) -> list[tuple[Element, tuple[float, float]]]:
        slots = self._slots
        ends = [(one.get("TIME_SLOT_REF1", ""), one.get("TIME_SLOT_REF2", "")) for one in annotations]
        following = dict(ends)
        # Annotations that are chained by unaligned slots share the time between the aligned ends evenly.
        for first in [first for first, _ in ends if not math.isnan(slots[first])]:
            chain = [first]
            while (slot := following.pop(chain[-1], None)) is not None:
                chain.append(slot)
                if not math.isnan(slots[slot]):
                    break
            if len(chain) > 2 and not math.isnan(slots[chain[-1]]):
                slots.update(
                    zip(chain, np.linspace(slots[first], slots[chain[-1]], len(chain)).tolist(), strict=True)
                )
        for slot in {slot for pair in ends for slot in pair if math.isnan(slots[slot])}:
            slots[slot] = self._by_order[slot]
        return [
            (one, (slots[a], max(slots[a], slots[b]))) for one, (a, b) in zip(annotations, ends, strict=True)
        ]


def _shares(annotations: list[Element], times: Times) -> list[tuple[Element, tuple[float, float]]]:
    """Annotations that refer to one parent share its time evenly, each after the one that it names."""
    families = defaultdict(list)
    for annotation in annotations:
        families[annotation.get("ANNOTATION_REF", "")].append(annotation)
    shares = []
    for parent, children in families.items():
        after = {child.get("PREVIOUS_ANNOTATION"): child for child in children}
        chain, last = [], None
        while (child := after.pop(last, None)) is not None:
            chain.append(child)
            last = child.get("ANNOTATION_ID")
        (start, end), count = times[parent], len(children)
        for place, child in enumerate(chain if len(chain) == count else children):
            shares.append(
                (child, (start + (end - start) * place / count, start + (end - start) * (place + 1) / count))
            )
    return shares
