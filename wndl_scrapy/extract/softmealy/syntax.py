"""Reading one token pattern of a rule text, such as `Punc(;)` or `Ptag(<td class="price">)`."""

from __future__ import annotations

import re
import sys

from wndl_scrapy.diagnostics import choose_from
from wndl_scrapy.extract.softmealy.model import AttributeTest, TokenPattern
from wndl_scrapy.extract.softmealy.printing import pattern_text
from wndl_scrapy.extract.softmealy.separators import members
from wndl_scrapy.extract.softmealy.tokens import BLANKS, TEXTS, TokenKind, text_tokens

# Never empty, so a `)` that comes first is the literal: `Punc())`.
ARGUMENT = r"(?:\)(?=\))|(?:[^)\\\r\n]|\\.)++)"

_KINDS = {kind.lower(): kind for kind in TokenKind}
_CLASS = re.compile(r"(\w+)\s*\(")
_TEXT = re.compile(rf"({ARGUMENT})\)")
_COMMENT = re.compile(r"(<!--.{0,2000}?-->|<(?!!--)[!?][^>]{0,2000}>)\)", re.DOTALL)
_WORD = r"""(?:[^\s<>"'=/^)\\]|\\.)++"""
_VALUE = rf"""(?:"(?:[^"\\\r\n]|\\.)*+"|'(?:[^'\\\r\n]|\\.)*+'|(?:{_WORD}|/)++)"""
_ATTRIBUTE = re.compile(rf"\s+({_WORD})(?:\s*(\^?)=\s*({_VALUE}))?")
_TAG = re.compile(
    rf"""<(?P<slash>/?)(?P<name>(?:{_WORD}|\^)++)(?P<attributes>(?:{_ATTRIBUTE.pattern})*+)\s*/?>\)"""
)
_COUNT = re.compile(r"[1-9][0-9]{0,5}\+?")
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,6})\}|(.))")
_SHOWN_LENGTH = 40
_LONGEST_LITERAL = 2000


class RuleTextError(Exception):
    """Its arguments are what is wrong and the remedy."""


def shown(text: str) -> str:
    """Rule text for a message: its first line, short, and with no control character."""
    line = re.split(r"[\r\n]", text)[0]
    short = line if len(line) <= _SHOWN_LENGTH else line[:_SHOWN_LENGTH] + "…"
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in short)


def unescaped(text: str) -> str:
    return _ESCAPE.sub(_character, text)


def _character(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2]
    if int(escape[1], 16) > sys.maxunicode:
        raise RuleTextError(f"{escape[0]} is no character", "write its code point in hexadecimal")
    return chr(int(escape[1], 16))


def read_pattern(text: str, offset: int) -> tuple[TokenPattern, int, int]:
    """The pattern at an offset, the offset after it, and how many tokens it names."""
    written = shown(text[offset : offset + 2 * _SHOWN_LENGTH])
    head = _CLASS.match(text, offset)
    if head is None:
        raise RuleTextError(
            f"`{written}` is no token pattern", "write a class and its argument, such as Num(_)"
        )
    kind = _KINDS.get(head[1].lower())
    if kind is None:
        raise RuleTextError(f"{shown(head[1])} is no token class", choose_from(head[1], TokenKind, ""))
    if text.startswith("_)", head.end()):
        return (*_read_wildcard(kind, text, head.end() + len("_)")), 1)
    if kind in (TokenKind.BLOCK, TokenKind.END):
        raise RuleTextError(f"{kind} takes no literal", f"write {kind}(_)")
    if kind in (TokenKind.OPENING, TokenKind.CLOSING, TokenKind.TAG):
        return (*_read_tag(kind, text, head.end(), written), 1)
    argument, end = _read_argument(text, head.end(), written)
    if kind in BLANKS:
        if not _COUNT.fullmatch(argument):
            raise RuleTextError(f"`{written}` has no count", f"write {kind}(_), {kind}(2) or {kind}(2+)")
        return TokenPattern(kind, argument), end, 1
    pattern = TokenPattern(kind, unescaped(argument))
    return pattern, end, _count_tokens(pattern, written)


def _read_wildcard(kind: TokenKind, text: str, end: int) -> tuple[TokenPattern, int]:
    repeat = text[end] if text.startswith(("+", "*"), end) else ""
    if repeat and (kind in BLANKS or kind is TokenKind.END):
        raise RuleTextError(f"{kind}(_) cannot repeat", f"remove the {repeat}")
    return TokenPattern(kind, repeat=repeat), end + len(repeat)


def _read_argument(text: str, offset: int, written: str) -> tuple[str, int]:
    argument = _TEXT.match(text, offset)
    if argument is None:
        remedy = r"write _ or a literal, then ); in a literal, write \) for ) and \\ for \ "
        raise RuleTextError(f"`{written}` has no whole argument", remedy.strip())
    if len(argument[1]) > _LONGEST_LITERAL:
        raise RuleTextError(f"`{written}` is longer than {_LONGEST_LITERAL} characters", "shorten it")
    return argument[1], argument.end()


def _count_tokens(pattern: TokenPattern, written: str) -> int:
    """How many tokens a literal text is. Raises RuleTextError unless they all belong to the pattern's class."""
    kinds = [token.kind for token in text_tokens(pattern.literal or "") if token.kind in TEXTS]
    if not kinds:
        raise RuleTextError(f"`{written}` holds only white space", "write Spc(_), Tab(_) or NL(_)")
    if not members(pattern.kind).issuperset(kinds):
        corrected = shown(pattern_text(pattern._replace(kind=TokenKind.TEXT)))
        raise RuleTextError(f"{shown(pattern_text(pattern))} can never match", f"write {corrected}")
    return len(kinds)


def _read_tag(kind: TokenKind, text: str, offset: int, written: str) -> tuple[TokenPattern, int]:
    if comment := _COMMENT.match(text, offset):
        pattern, end = TokenPattern(TokenKind.OPENING, " ".join(comment[1].split())), comment.end()
    elif tag := _TAG.match(text, offset):
        tests = tuple(map(_attribute_test, _ATTRIBUTE.finditer(tag["attributes"])))
        if tag["slash"] and tests:
            raise RuleTextError(f"`{written}` gives attributes to a closing tag", "remove them")
        name = unescaped(tag["name"]).lower()
        if not (name[0].isascii() and name[0].isalpha()):
            raise RuleTextError(f"`{written}` holds no tag", "begin the tag's name with a letter")
        pattern, end = (
            TokenPattern(TokenKind.CLOSING if tag["slash"] else TokenKind.OPENING, name, tests),
            tag.end(),
        )
    else:
        example = "</td>" if kind is TokenKind.CLOSING else '<td class="price">'
        raise RuleTextError(f"`{written}` holds no tag", f"write {kind}(_) or {kind}({example})")
    if kind not in (pattern.kind, TokenKind.TAG):
        raise RuleTextError(f"`{written}` can never match", f"write {shown(pattern_text(pattern))}")
    return pattern, end


def _attribute_test(attribute: re.Match[str]) -> AttributeTest:
    name, caret, value = attribute.groups()
    if value is not None:
        value = unescaped(value[1:-1] if value[0] in "\"'" else value)
    return AttributeTest(unescaped(name).lower(), value, bool(caret))
