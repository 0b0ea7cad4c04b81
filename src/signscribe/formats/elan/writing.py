"""Adds a transcript to an ELAN document, as a tier of glosses and a tier of their confidence."""

import logging
import mimetypes
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from lxml import etree

from signscribe.core.errors import SignscribeError
from signscribe.core.files import numbered_suffixes
from signscribe.core.types import VIDEOS, Transcript
from signscribe.formats.elan.media import make_media_urls, videos_beside
from signscribe.formats.elan.reading import read_document, read_tiers
from signscribe.formats.xml import Element

OURS = "signscribe-"
"""How the names of our tiers start."""
_log = logging.getLogger(__name__)
_ORDER = (
    *("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "LANGUAGE", "CONSTRAINT"),
    *("CONTROLLED_VOCABULARY", "LEXICON_REF", "REF_LINK_SET", "EXTERNAL_REF"),
)
"""The schema's, for the root's children."""
_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
_ONE_TO_ONE = "Symbolic_Association"
_INDENT = "    "


def as_eaf(parts: Sequence[tuple[Transcript, Path, str]], folder: Path, original: Path | None = None) -> str:
    """A document to be saved in `folder`: a copy of `original`, or a new one that links the first video.
    Each transcript comes with its video and its participant, if known, and gets tiers of its own."""
    video = parts[0][1]
    try:
        root = read_document(original) if original else _new_document(video, folder)
        if original:
            read_tiers(original, root)
        for transcript, video, participant in parts:
            _add_tiers(root, transcript, _origin(original, root, video) if original else 0, participant)
    except ValueError as error:
        raise SignscribeError(
            f"{video}: its name or one of its glosses has a control character, which XML cannot hold"
        ) from error
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n{etree.tostring(root.getroottree(), encoding="unicode")}\n'
    )


def _new_document(video: Path, folder: Path) -> Element:
    date = datetime.now(UTC).isoformat(timespec="seconds")
    root = etree.Element("ANNOTATION_DOCUMENT", AUTHOR="signscribe", DATE=date, FORMAT="3.0", VERSION="3.0")
    root.set(_SCHEMA, "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    header = etree.SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    default_type = "video/*" if video.suffix.lower() in VIDEOS else "unknown"
    etree.SubElement(
        header,
        "MEDIA_DESCRIPTOR",
        make_media_urls(video.parent.resolve() / video.name, folder.resolve()),
        MIME_TYPE=mimetypes.MimeTypes().guess_type(f"a{video.suffix}")[0] or default_type,
    )
    etree.SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = "0"
    etree.indent(root, _INDENT)
    return root


def _origin(original: Path, root: Element, video: Path) -> float:
    media = videos_beside(original, root)
    same = [one for one in media if one.path.resolve() == video.resolve()]
    alike = [one for one in media if one.path.stem.casefold() == video.stem.casefold()]
    origins = {medium.origin for medium in same or alike or media}
    unlinked = f"{original} links {', '.join(medium.name for medium in media)}, and not {video.name}"
    if len(origins) > 1 or (any(origins) and not (same or alike)):
        raise SignscribeError(f"{unlinked}, so it is not known where that lies on its clock (TIME_ORIGIN)")
    if not (same or alike):
        _log.warning("%s. They are taken to start together.", unlinked)
    return origins.pop()


def _add_tiers(root: Element, transcript: Transcript, origin: float, participant: str) -> None:
    used = {str(value) for value in root.xpath("//@TIER_ID | //@LINGUISTIC_TYPE_ID")}
    names = ((f"{OURS}glosses{n}", f"{OURS}confidence{n}") for n in numbered_suffixes())
    gloss_name, confidence_name = next(pair for pair in names if used.isdisjoint(pair))
    glosses = etree.Element("TIER", LINGUISTIC_TYPE_REF=gloss_name, TIER_ID=gloss_name)
    confidences = etree.Element(
        "TIER", LINGUISTIC_TYPE_REF=confidence_name, PARENT_REF=gloss_name, TIER_ID=confidence_name
    )
    if (order := root.find("TIME_ORDER")) is None:
        _insert(root, order := etree.Element("TIME_ORDER"))
    counter = root.find("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']")
    ids = root.xpath("//@ANNOTATION_ID | //@TIME_SLOT_ID | //@REF_LINK_ID | //@LINK_SET_ID | //@EXT_REF_ID")
    slot = _highest("ts", ids)
    number = _highest("a", [*ids, f"a{counter.text if counter is not None else 0}"])
    reached = 0
    for sign in transcript:
        # Annotations on one tier may not overlap, be empty, or start before ELAN's clock does.
        if sign.end < origin:
            continue
        start = max(reached, round((sign.start - origin) * 1000))
        reached = max(start + 1, round((sign.end - origin) * 1000))
        for offset, time in enumerate((start, reached), 1):
            _append(
                order, etree.Element("TIME_SLOT", TIME_SLOT_ID=f"ts{slot + offset}", TIME_VALUE=str(time))
            )
        slots = {f"TIME_SLOT_REF{offset}": f"ts{slot + offset}" for offset in (1, 2)}
        _annotate(glosses, "ALIGNABLE", number + 1, slots, transcript.spellings.get(sign.gloss, sign.gloss))
        _annotate(
            confidences, "REF", number + 2, {"ANNOTATION_REF": f"a{number + 1}"}, f"{sign.confidence:.3f}"
        )
        slot, number = slot + 2, number + 2
    if counter is not None:
        counter.text = str(number)
    for tier, aligned in ((glosses, True), (confidences, False)):
        tier.attrib.update(
            {"ANNOTATOR": "signscribe"} | ({"PARTICIPANT": participant} if participant else {})
        )
        _insert(root, tier)
        kind = {"LINGUISTIC_TYPE_ID": tier.attrib["TIER_ID"], "TIME_ALIGNABLE": str(aligned).lower()}
        _insert(
            root, etree.Element("LINGUISTIC_TYPE", kind | ({} if aligned else {"CONSTRAINTS": _ONE_TO_ONE}))
        )
    if root.find(f"CONSTRAINT[@STEREOTYPE='{_ONE_TO_ONE}']") is None:
        _insert(
            root,
            etree.Element("CONSTRAINT", DESCRIPTION="One for each of the parent's", STEREOTYPE=_ONE_TO_ONE),
        )


def _highest(prefix: str, ids: list[str]) -> int:
    matches = (re.fullmatch(rf"{prefix}([0-9]{{1,18}})", one.strip()) for one in ids)
    return max((int(match[1]) for match in matches if match), default=0)


def _annotate(tier: Element, kind: str, number: int, links: dict[str, str], text: str) -> None:
    wrapper = etree.SubElement(tier, "ANNOTATION")
    annotation = etree.SubElement(wrapper, f"{kind}_ANNOTATION", {"ANNOTATION_ID": f"a{number}", **links})
    etree.SubElement(annotation, "ANNOTATION_VALUE").text = text


def _append(order: Element, slot: Element) -> None:
    """Indented as ELAN indents, so that comparing the files shows added lines only."""
    if (last := next(order.iterchildren(reversed=True), None)) is None:
        order.text = "\n" + 2 * _INDENT
    else:
        last.tail = "\n" + 2 * _INDENT
    slot.tail = "\n" + _INDENT
    order.append(slot)


def _insert(root: Element, element: Element) -> None:
    """After the last child that the schema puts no later than it."""
    earlier = _ORDER[: _ORDER.index(str(element.tag)) + 1]
    before = [child for child in root if child.tag in earlier][-1]
    etree.indent(element, _INDENT, level=1)
    element.tail, before.tail = before.tail, "\n" + _INDENT
    root.insert(root.index(before) + 1, element)
