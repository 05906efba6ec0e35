"""The XML Schema for editors. `python -m wndl_scrapy.language.xsd` prints it."""

from __future__ import annotations

import sys
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from wndl_scrapy.language.grammar import GRAMMAR, ROOTS, AttributeType, ElementType


def xml_schema() -> str:
    schema = Element("xs:schema", {"xmlns:xs": "http://www.w3.org/2001/XMLSchema"})
    for root in ROOTS:
        SubElement(schema, "xs:element", name=root, type=root)
    for name, shape in GRAMMAR.items():
        _add_type(schema, name, shape)
    ElementTree.indent(schema)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(schema, encoding="unicode")}\n'


def _add_type(schema: Element, name: str, shape: ElementType) -> None:
    element = SubElement(schema, "xs:complexType", name=name, mixed=str(shape.has_text).lower())
    SubElement(SubElement(element, "xs:annotation"), "xs:documentation").text = shape.summary
    if shape.counts:
        # Children come in any order, and XML Schema 1.0 cannot count them as well.
        least = min(1, sum(least for least, _ in shape.counts.values()))
        choice = SubElement(element, "xs:choice", minOccurs=str(least), maxOccurs="unbounded")
        for child in shape.counts:
            SubElement(choice, "xs:element", name=child, type=child)
    for attribute, kind in shape.attributes.items():
        use = "required" if attribute in shape.required else "optional"
        _add_kind(SubElement(element, "xs:attribute", name=attribute, use=use), kind)


def _add_kind(attribute: Element, kind: AttributeType) -> None:
    if not (kind.choices or kind.pattern):
        attribute.set("type", "xs:string")
        return
    restriction = SubElement(SubElement(attribute, "xs:simpleType"), "xs:restriction", base="xs:token")
    for choice in kind.choices:
        SubElement(restriction, "xs:enumeration", value=choice)
    if kind.pattern:
        SubElement(restriction, "xs:pattern", value=kind.pattern)


if __name__ == "__main__":
    sys.stdout.write(xml_schema())
