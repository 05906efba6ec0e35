"""The text that a reader sees in an element."""

from __future__ import annotations

from collections.abc import Callable

from wndl_scrapy.web.dom import Element, Node, Text

UNSEEN = frozenset({"script", "style", "template", "iframe", "noembed", "noframes"})
# Elements that a browser sets apart from the text around them.
BLOCKS = frozenset(
    "address article aside blockquote body br caption center dd details dialog dir div dl dt fieldset "  # noqa: SIM905
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol "
    "optgroup option p pre search section summary table tbody td tfoot th thead title tr ul xmp".split()
)
_UNSEEN_OR_BLOCK = ",".join(sorted(UNSEEN | BLOCKS))


def collapse(text: str) -> str | None:
    """Runs of white space become one space; blank text is null."""
    return " ".join(text.split()) or None


def visible_text(element: Node, absolute: Callable[[str], str] | None = None) -> str | None:
    """With `absolute`, each link's address stands before the link's own text."""
    if absolute is None and element.select_one(_UNSEEN_OR_BLOCK) is None:
        return collapse(element.text)
    parts: list[str] = []
    pending: list[Node | str] = [element]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            parts.append(node)
        elif isinstance(node, Text):
            parts.append(node.data)
        elif isinstance(node, Element):
            tag = node.tag
            if tag in UNSEEN and node is not element:
                continue
            if tag in BLOCKS:
                parts.append(" ")
                pending.append(" ")
            elif absolute and tag == "a" and (href := node.attr("href")):
                parts.append(f" {absolute(href)} ")
            pending.extend(reversed(node.children))
        elif node is element:
            pending.extend(reversed(node.children))
    return collapse("".join(parts))
