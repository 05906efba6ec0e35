"""The HTML parser's names. Only this module imports turbohtml, so that replacing it has one place to start."""

import turbohtml.detect  # noqa: F401  Registers the whatwg-* codecs, which decode as the parser does.
from turbohtml import (
    Comment,
    Document,
    Element,
    HTMLParseError,
    Node,
    Text,
    Token,
    TokenType,
    XPath,
    XPathString,
    escape,
    parse,
    parse_xml,
    tokenize,
)
from turbohtml.cssom import StyleSheet

__all__ = [
    "Comment",
    "Document",
    "Element",
    "HTMLParseError",
    "Node",
    "StyleSheet",
    "Text",
    "Token",
    "TokenType",
    "XPath",
    "XPathString",
    "escape",
    "parse",
    "parse_xml",
    "tokenize",
    "top_of",
]


def top_of(node: Node) -> Node:
    """The document that a node is in, or else its outermost ancestor."""
    return [node, *node.ancestors][-1]
