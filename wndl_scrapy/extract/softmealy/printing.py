"""Writing a transducer as rule text, which language/read/softmealy.py reads back."""

from __future__ import annotations

import re
from collections import Counter

from wndl_scrapy.extract.softmealy.model import (
    MARKS,
    AttributeTest,
    FieldOptions,
    State,
    StateRole,
    TokenPattern,
    Transducer,
)
from wndl_scrapy.extract.softmealy.tokens import BLANKS, TAGS, TokenKind

BARE_NAME = re.compile(r"\w[\w.-]*")


def rule_text(transducer: Transducer) -> str:
    lines = [f"Field({_name(field.name)}):{' '.join(_options(field))};" for field in transducer.fields]
    alternatives = Counter((move.source, move.target) for move in transducer.moves)
    for source, target, (left, right) in transducer.moves:
        # L and R lines pair up in order, so alternatives must write their empty sides too.
        writes_both = alternatives[source, target] > 1
        states = f"({state_text(source)},{state_text(target)})"
        if left or writes_both:
            lines.append(f"L{states}:{_side_text(left)};")
        if right or writes_both or not left:
            lines.append(f"R{states}:{_side_text(right)};")
    return "\n".join(lines) + "\n"


def _side_text(patterns: tuple[TokenPattern, ...]) -> str:
    return "".join(map(pattern_text, patterns)) or ":"


def state_text(state: State) -> str:
    if state.role is StateRole.DUMMY:
        return f"@{state.name and _name(state.name)}"
    return state.name if state.role is StateRole.MARK else _name(state.name)


def pattern_text(pattern: TokenPattern) -> str:
    kind, literal = pattern.kind, pattern.literal
    if literal is None:
        argument = "_"
    elif kind in BLANKS or (kind in TAGS and literal.startswith("<")):
        argument = literal
    elif kind in TAGS:
        name = _escaped(literal, "<>\"'=/)!?")
        attributes = "".join(f" {_attribute(test)}" for test in pattern.attributes)
        argument = f"<{'/' if kind is TokenKind.CLOSING else ''}{name}{attributes}>"
    else:
        argument = r"\_" if literal == "_" else _escaped(literal, "()")
    return f"{kind}({argument}){pattern.repeat}"


def _options(field: FieldOptions) -> list[str]:
    attribute = field.attribute and f"Attr({_escaped(field.attribute, '()')})"
    flags = {
        "Many": field.is_many,
        "Required": field.is_required,
        "Edge": field.is_edge,
        "Optional": field.is_optional,
    }
    return [*filter(None, (field.tag_filter, attribute)), *(flag for flag, is_on in flags.items() if is_on)]


def _attribute(test: AttributeTest) -> str:
    name = _escaped(test.name, "<>\"'=/^)")
    if test.value is None:
        return name
    value = _escaped(test.value, '"')
    return f'{name}{"^" if test.is_prefix else ""}="{value}"'


def _name(name: str) -> str:
    if BARE_NAME.fullmatch(name) and all(name != mark.name for mark in MARKS):
        return name
    escaped = _escaped(name, '"')
    return f'"{escaped}"'


def _escaped(text: str, special: str) -> str:
    """Also safe inside CDATA, and in a file that is checked for bytes that failed to decode."""
    return "".join(_escaped_character(character, special) for character in text).replace("]]>", "]\\]>")


def _escaped_character(character: str, special: str) -> str:
    if character in special or character == "\\":
        return f"\\{character}"
    if character.isprintable() and character != "\ufffd":
        return character
    return f"\\u{{{ord(character):x}}}"
