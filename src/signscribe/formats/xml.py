"""XML files, read safely."""

from pathlib import Path

from lxml import etree

from signscribe.core.errors import SignscribeError
from signscribe.formats.text import make_unsupported_format_error, read_bytes

Element = etree._Element


def read_xml(path: Path) -> Element:
    """The root, with comments and layout kept. No entity is expanded and no other file is read."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    data = read_bytes(path)
    try:
        root = etree.fromstring(data.lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        if b"\0" in data and path.suffix.lower() not in (".eaf", ".xml"):
            raise make_unsupported_format_error(path, "an XML file") from error
        cause = "its XML entities are refused" if "entity" in error.msg.lower() else "it is malformed XML"
        raise SignscribeError(f"{path}: {cause} ({error.msg})") from error
    declared = root.getroottree().docinfo.internalDTD
    if (declared is not None and declared.entities()) or next(root.iter(etree.Entity), None) is not None:
        raise SignscribeError(f"{path}: it declares or uses XML entities, which are refused")
    return root
