"""Quoting a page's own names and words, so that they stay text inside a selector or a Regex."""

from __future__ import annotations

import re

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_SPECIAL_IN_REGEX = re.compile(r"[\\.^$*+?{}\[\]|()]")
_NEEDS_ESCAPE = re.compile(r"^-?[0-9]|^-$|[^A-Za-z0-9_-]")


def css_name(name: str) -> str:
    """A tag, class, id or attribute name as a CSS identifier."""
    return _NEEDS_ESCAPE.sub(lambda found: found[0][:-1] + _css_escape(found[0][-1]), name)


def css_string(text: str) -> str:
    """An attribute's value in a CSS selector: bare if it can be, else quoted."""
    if _PLAIN_NAME.fullmatch(text):
        return text
    escaped = "".join(c if c.isprintable() and c not in "'\\" else _css_escape(c) for c in text)
    return f"'{escaped}'"


def _css_escape(character: str) -> str:
    if character.isalpha():
        return character
    if character.isascii() and character.isprintable() and character not in "0123456789 ":
        return f"\\{character}"
    # Six digits need no space after them, which could be taken for a combinator.
    return f"\\{ord(character):06x}"


def regex_literal(text: str) -> str:
    """Unlike `re.escape`, it leaves spaces and hyphens as they are, since people read the result."""
    return _SPECIAL_IN_REGEX.sub(r"\\\g<0>", text)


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
