"""A page's source as a row of tokens: words, numbers, punctuation, white space and tags."""

from __future__ import annotations

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from enum import StrEnum
from functools import cache, cached_property
from itertools import accumulate
from typing import NamedTuple

from wndl_scrapy.web import dom
from wndl_scrapy.web.dom import Element, TokenType
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import BLOCKS, UNSEEN


class TokenKind(StrEnum):
    """The token classes, by their names in rule text."""

    CAPITALS = "CAlph"
    CAPITALISED = "C1Alph"
    LOWER = "0Alph"
    CHINESE = "Big5"
    NUMBER = "Num"
    PUNCTUATION = "Punc"
    OPENING = "Ptag"
    CLOSING = "Ttag"
    SPACES = "Spc"
    TABS = "Tab"
    LINES = "NL"
    END = "End"
    # No token has one of these: each stands for several of the classes above.
    WORD = "Word"
    TEXT = "Text"
    TAG = "Html"
    BLOCK = "Block"


WORDS = frozenset({TokenKind.CAPITALS, TokenKind.CAPITALISED, TokenKind.LOWER, TokenKind.CHINESE})
TEXTS = WORDS | {TokenKind.NUMBER, TokenKind.PUNCTUATION}
TAGS = frozenset({TokenKind.OPENING, TokenKind.CLOSING})
BLANKS = frozenset({TokenKind.SPACES, TokenKind.TABS, TokenKind.LINES})


class Token(NamedTuple):
    kind: TokenKind
    # Text with its entities decoded, a tag's name, or a whole comment without its white space.
    key: str
    # As the page has it. A script's code is part of its opening tag.
    source: str
    attributes: tuple[tuple[str, str], ...] = ()

    @property
    def is_block(self) -> bool:
        return self.kind in TAGS and self.key in BLOCKS

    def attribute(self, name: str) -> str | None:
        return next((value for key, value in self.attributes if key == name), None)


# Stands at both ends of a page, so that the first and the last line are like the others.
PAGE_EDGE = Token(TokenKind.LINES, "", "")
_END = Token(TokenKind.END, "", "")

# Han and kana are written without spaces, so a value may begin at any character: each is a token.
_UNSPACED = (
    "\u3005-\u3007\u3041-\u3096\u30a1-\u30fa\u30fc\u3105-\u312f"
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_LINE_END = re.compile(r"\r\n?")
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:]]>|\Z)", re.DOTALL)
# In HTML, `<title/>` would make text of all that follows.
_EMPTY_RAW_TEXT = re.compile(r"<(title|script|style|textarea|iframe|template)(\s[^<>]*)?/>")
_NOT_MARKUP = ("text/plain", "text/csv", "text/tab-separated-values", "application/json")


@cache
def _lexeme() -> re.Pattern[str]:
    # To `re`, a combining accent or an Indic vowel sign is no part of a word.
    marks = "".join(c for c in map(chr, range(0x300, 0x3100)) if unicodedata.category(c)[0] == "M")
    letters = rf"[^\W\d_{_UNSPACED}]"
    return re.compile(rf"{letters}+(?:[{marks}]+{letters}*)*|\s*\n|\s+|\d+|.[{marks}]*")


def _text_token(text: str) -> Token:
    first = text[0]
    if first.isspace():
        kind = TokenKind.LINES if "\n" in text else TokenKind.TABS if "\t" in text else TokenKind.SPACES
    elif first.isdecimal():
        kind = TokenKind.NUMBER
    elif _IS_UNSPACED.match(first):
        kind = TokenKind.CHINESE
    elif not first.isalnum():
        kind = TokenKind.PUNCTUATION
    elif text.isupper():
        kind = TokenKind.CAPITALS
    else:
        kind = TokenKind.CAPITALISED if first.isupper() else TokenKind.LOWER
    return Token(kind, unicodedata.normalize("NFC", text), text)


def text_tokens(text: str) -> list[Token]:
    return [_text_token(lexeme) for lexeme in _lexeme().findall(text)]


def blank_size(token: Token) -> int:
    """The line breaks, tabs or spaces that a white-space token counts."""
    if token.kind is TokenKind.SPACES:
        return len(token.source)
    return token.source.count("\n" if token.kind is TokenKind.LINES else "\t")


def is_plain_text(page: Page) -> bool:
    return page.content_type.lower().startswith(_NOT_MARKUP)


class PageTokens:
    """The tokens of one page, and where each of them is."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._source = _LINE_END.sub("\n", page.text)
        if page.is_xml:
            self._source = _CDATA.sub(lambda section: html.escape(section[1], quote=False), self._source)
            self._source = _EMPTY_RAW_TEXT.sub(r"<\1\2></\1>", self._source)
        self.tokens = [PAGE_EDGE]
        self._known: dict[str, Token] = {}
        self._pending: list[str] = []
        # For each piece that the HTML tokenizer gave: its offset in the tokens' joined text, and in the page.
        self._read_offsets, self._page_offsets = [0], [0]
        self._read = 0
        if is_plain_text(page):
            self._pending.append(self._source)
        else:
            self._add_markup()
        self._flush()
        while len(self.tokens) > 1 and self.tokens[-1].kind in BLANKS:
            self.tokens.pop()
        self.tokens += [PAGE_EDGE, _END]

    def position(self, index: int) -> tuple[int, int]:
        """A token's line, from 1, and column, from 0."""
        read = self._token_offsets[index]
        piece = bisect_right(self._read_offsets, read) - 1
        offset = self._page_offsets[piece] + read - self._read_offsets[piece]
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1]

    def element(self, index: int) -> Element | None:
        """The element that an opening tag made, unless a browser ignores that tag."""
        return self._elements.get(self.position(index))

    @cached_property
    def _elements(self) -> dict[tuple[int, int] | None, Element]:
        # Where the parser reopens an unclosed element, the copy has the position of the first.
        return {element.position: element for element in reversed(self._page.document.select("*"))}

    @cached_property
    def _token_offsets(self) -> list[int]:
        return [0, *accumulate(len(token.source) for token in self.tokens)]

    @cached_property
    def _line_starts(self) -> list[int]:
        return _line_starts(self._source)

    def _add_markup(self) -> None:
        for offset, piece in self._visible_pieces():
            kind = piece.type
            is_text = kind is TokenType.TEXT or kind is TokenType.CHARACTER_REFERENCE
            text = (piece.data if is_text else piece.source) or ""
            self._read_offsets.append(self._read)
            self._page_offsets.append(offset)
            self._read += len(text)
            if is_text:
                self._pending.append(text)
                continue
            self._flush()
            if kind is TokenType.START_TAG:
                self.tokens.append(Token(TokenKind.OPENING, piece.tag or "", text, tuple(piece.attrs or ())))
            elif kind is TokenType.END_TAG:
                self.tokens.append(Token(TokenKind.CLOSING, piece.tag or "", text))
            else:
                # A comment or a DOCTYPE counts as an opening tag.
                self.tokens.append(Token(TokenKind.OPENING, "".join(text.split()), text))

    def _visible_pieces(self) -> Iterator[tuple[int, dom.Token]]:
        """Leaves out the content of a script, a style or the like, and adds it to the opening tag's token."""
        pieces = _pieces(self._source, 0)
        for placed in pieces:
            yield placed
            tag = placed[1].tag
            if tag in UNSEEN and placed[1].type is TokenType.START_TAG:
                yield from self._skip_content(tag, pieces)

    def _skip_content(
        self, tag: str, pieces: Iterator[tuple[int, dom.Token]]
    ) -> Iterator[tuple[int, dom.Token]]:
        """Gives only the end tag, if there is one."""
        depth = 1
        content: list[str] = []
        for offset, piece in pieces:
            if piece.tag == tag:
                depth += 1 if piece.type is TokenType.START_TAG else -1
            if not depth:
                code = "".join(content)
                self.tokens[-1] = self.tokens[-1]._replace(source=self.tokens[-1].source + code)
                self._read += len(code)
                yield offset, piece
                return
            content.append(piece.source or piece.data or "")

    def _flush(self) -> None:
        if self._pending:
            known = self._known
            self.tokens += [
                known.get(lexeme) or known.setdefault(lexeme, _text_token(lexeme))
                for lexeme in _lexeme().findall("".join(self._pending))
            ]
            self._pending.clear()


def _line_starts(source: str) -> list[int]:
    return [0, *accumulate(len(line) + 1 for line in source.split("\n"))]


def _pieces(source: str, start: int) -> Iterator[tuple[int, dom.Token]]:
    """The HTML tokenizer's tokens, each with its offset."""
    line_starts = _line_starts(source)
    in_noscript = False
    for piece in dom.tokenize(source, resolve_references=False, capture_source=True):
        offset = start + line_starts[piece.line - 1] + piece.col
        if in_noscript and piece.type is TokenType.TEXT:
            # The tokenizer assumes that scripts run. None does here, so this text is markup.
            yield from _pieces(piece.data or "", offset)
        else:
            yield offset, piece
        in_noscript = not start and piece.type is TokenType.START_TAG and piece.tag == "noscript"
