"""Reading an XML response, such as a feed or a sitemap.

lxml parses it: it decides whether the document is whole, expands the entities that it declares, and knows its
namespaces. The result is then loaded into the same kind of tree as HTML is, so that one implementation of CSS
and XPath serves both.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from html.entities import html5
from typing import Any, NamedTuple, cast

from lxml import etree

from wndl_scrapy.errors import PageError
from wndl_scrapy.web import dom

# Faults of a name or an id, which lose no text.
_HARMLESS_ERRORS = frozenset({"WAR_NS_URI", "DTD_ID_REDEFINED", "DTD_XMLID_VALUE"})
# libxml2 stops reporting at this many errors, so a later one could go unseen.
_MOST_ERRORS = 100
# Before this version, lifting the limits on depth and on a text's size also lifted the one on entity expansion.
_HUGE_TREE_IS_SAFE = etree.LIBXML_VERSION >= (2, 11)
_XML_ENTITIES = frozenset({"amp", "lt", "gt", "quot", "apos"})
# XML cannot hold these, which come from pasted text and show nothing.
_CONTROL_CHARACTER = re.compile(
    r"[\x01-\x08\x0b\x0c\x0e-\x1f]|&#0*(?:[1-8]|1[124-9]|2[0-9]|3[01]);|&#x0*(?:[1-8BCEFbcef]|1[0-9A-Fa-f]);"
)
# The first line passes over what must stay as it is.
_AMPERSAND = re.compile(
    r"(?:<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)|<\?.*?(?:\?>|\Z)|&#(?:[0-9]+|x[0-9a-fA-F]+);)"
    r"|&(?:(?P<entity>[^\W\d][\w.:-]*);)?",
    re.DOTALL,
)


class XmlDocument(NamedTuple):
    tree: dom.Document
    # The address of each prefix, by its first declaration.
    namespaces: dict[str, str]


def parse_xml(text: str) -> XmlDocument:
    """Raises PageError."""
    root = parse_root(text)
    return XmlDocument(_selectable_tree(root), _prefixes(root))


def parse_root(text: str) -> etree._Element:
    """Raises PageError unless all of the document's text can be read."""
    text = text.lstrip()
    root, fault = _parse(text)
    if fault:
        text = _CONTROL_CHARACTER.sub(" ", text)
        # lxml's own recovery drops a bare & together with the word after it, and later entities too.
        root, fault = _parse(_with_ampersands_escaped(text, _declared_entities(root)))
    if fault or root is None:
        raise PageError(f"the XML is malformed {fault or '(it has no element)'}")
    return root


def _prefixes(root: etree._Element) -> dict[str, str]:
    addresses: dict[str, str] = {}
    for _, declaration in etree.iterwalk(root, events=("start-ns",)):
        prefix, address = cast(tuple[str, str], declaration)
        if prefix:
            addresses.setdefault(prefix, address)
    return addresses


class _NothingExternal(etree.Resolver):
    """Answers any request for a DTD or an external entity with nothing, whatever the parser's options lead to."""

    def resolve(self, system_url: str | None, public_id: str | None, context: object, /) -> Any:
        return self.resolve_string("", context)


def _parse(text: str) -> tuple[etree._Element | None, str | None]:
    """The root, and the first fault. With a fault, the tree may lack some of the text, and must not be used."""
    parser = etree.XMLParser(
        encoding="utf-8",
        recover=True,
        resolve_entities="internal",
        load_dtd=False,
        no_network=True,
        huge_tree=_HUGE_TREE_IS_SAFE,
    )
    parser.resolvers.add(_NothingExternal())
    try:
        root = etree.fromstring(text.encode(), parser)
    except etree.XMLSyntaxError as error:
        return None, f"at line {error.lineno} ({error.msg})"
    errors = list(parser.error_log.filter_from_errors())
    if len(errors) < _MOST_ERRORS:
        errors = [error for error in errors if error.type_name not in _HARMLESS_ERRORS]
    # Where a DTD was not loaded, some versions only warn of an unknown entity, and leave its text out.
    errors += parser.error_log.filter_types([etree.ErrorTypes.WAR_UNDECLARED_ENTITY])
    return root, f"at line {errors[0].line} ({errors[0].message.strip()})" if errors else None


def _declared_entities(root: etree._Element | None) -> set[str]:
    dtd = None if root is None else root.getroottree().docinfo.internalDTD
    return set() if dtd is None else {entity.name for entity in dtd.iterentities() if entity.name}


def _with_ampersands_escaped(text: str, declared: Collection[str]) -> str:
    """Escapes each bare &, and spells out HTML's entities, such as &nbsp;. An unknown entity stays an error."""

    def escaped(match: re.Match[str]) -> str:
        if match[0] == "&":
            return "&amp;"
        name = match["entity"]
        if not name or name in _XML_ENTITIES or name in declared or f"{name};" not in html5:
            return match[0]
        return "".join(f"&#{ord(character)};" for character in html5[f"{name};"])

    return _AMPERSAND.sub(escaped, text)


def _selectable_tree(root: etree._Element) -> dom.Document:
    """By now the entities are expanded and CDATA sections are plain text, so the DOCTYPE is not needed."""
    whole = root.getroottree()
    whole.docinfo.clear()
    try:
        tree = dom.parse_xml(etree.tostring(whole, encoding="unicode"))
    except dom.HTMLParseError as error:
        raise PageError(f"the XML is malformed ({error.error.code})") from None
    # Without its default namespace, `//item` means what a user expects.
    for element in tree.select("[xmlns]"):
        del element.attrs["xmlns"]
    return tree
