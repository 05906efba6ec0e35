"""Putting a page's own names and words into selectors, and judging which names will last."""

from __future__ import annotations

import re
from functools import lru_cache

from wndl_scrapy.web.dom import Element

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_NEEDS_ESCAPE = re.compile(r"^-?[0-9]|^-$|[^A-Za-z0-9_-]")
_WORD = re.compile(r"[^\W_]+")
# A record's key, a hash from a build tool, or a utility class with its arguments.
_GENERATED = re.compile(r"\d{3}|^(?:css|sc|jsx|svelte|emotion|astro)-(?!.*-)|[^\w-]")
_HASH = re.compile(r"\d[a-zA-Z]+\d|\d[a-zA-Z]{3}|(?:[a-z][A-Z]+[a-z]?){2}[A-Z]")
# What an element is at the moment, or where it stands among its like.
_STATE = re.compile(
    r"(?:^|[_-])(?:odd|even|alt|alternate|first|last|active|selected|current|hover|focus|open|loaded)\d*$"
    r"|^(?:is|has)[_-]",
    re.IGNORECASE,
)


def css_name(name: str) -> str:
    """A tag, class, id or attribute name as a CSS identifier."""
    return _NEEDS_ESCAPE.sub(lambda found: found[0][:-1] + _css_escape(found[0][-1]), name)


def _css_escape(character: str) -> str:
    if character.isalpha():
        return character
    if character.isascii() and character.isprintable() and character not in "0123456789 ":
        return f"\\{character}"
    # Six digits need no space after them, which could be taken for a combinator.
    return f"\\{ord(character):06x}"


def css_string(text: str) -> str:
    """An attribute's value in a CSS selector: bare if it can be, else quoted."""
    if _PLAIN_NAME.fullmatch(text):
        return text
    return "'{}'".format("".join(c if c.isprintable() and c not in "'\\" else _css_escape(c) for c in text))


def xpath_string(text: str) -> str:
    """XPath 1.0 has no escapes, so a text with both kinds of quote is put together from parts."""
    if "'" not in text:
        return f"'{text}'"
    if '"' not in text:
        return f'"{text}"'
    return "concat({})".format(", ".join(xpath_string(part) for part in re.split("(')", text) if part))


def xpath_name(tag: str) -> str:
    """The node test for a tag, such as `o:p`, whose colon would be taken for a namespace."""
    return tag if _PLAIN_NAME.fullmatch(tag) else f"*[name()={xpath_string(tag)}]"


def xpath_has_class(name: str) -> str:
    """A predicate that means what CSS's `.name` does."""
    return f"contains(concat(' ', normalize-space(@class), ' '), {xpath_string(f' {name} ')})"


@lru_cache(maxsize=8192)
def is_stable(name: str) -> bool:
    """Whether an id or a class looks chosen by a person for a part of the template."""
    if not _WORD.search(name) or _GENERATED.search(name) or _STATE.search(name):
        return False
    return not any(_HASH.search(word) for word in _WORD.findall(name))


def stable_classes(element: Element) -> list[str]:
    """In the order written."""
    return [name for name in dict.fromkeys((element.attr("class") or "").split()) if is_stable(name)]


def stable_id(element: Element) -> str | None:
    name = element.attr("id")
    return name if name and is_stable(name) else None
