"""Attribute values that refer to others: `$name` as a whole, or `${name}` inside."""

from __future__ import annotations

import re
from dataclasses import dataclass

from wndl_scrapy.diagnostics import Diagnostics, Place

_INSIDE = re.compile(r"(\$+)\{([^{}]*)(\}?)")


@dataclass(frozen=True, slots=True)
class Template:
    """`texts[0]`, the value of `names[0]`, `texts[1]`, and so on."""

    written: str
    place: Place
    texts: tuple[str, ...]
    names: tuple[str, ...] = ()
    # `$name`: the value is handed on as it is, neither escaped nor turned into text.
    is_whole: bool = False

    @classmethod
    def reference(cls, name: str, place: Place) -> Template:
        return cls(f"${name}", place, ("", ""), (name,), is_whole=True)

    def with_name_replaced(self, old: str, new: str) -> str:
        """The template as it is to be written once `old` is called `new`."""
        if self.is_whole:
            return f"${new}" if self.names == (old,) else self.written

        def renamed(match: re.Match[str]) -> str:
            is_reference = len(match[1]) % 2 == 1 and match[3]
            return f"{match[1]}{{{new}}}" if is_reference and match[2].strip() == old else match[0]

        return _INSIDE.sub(renamed, self.written)


def parse_template(written: str, place: Place, diagnostics: Diagnostics) -> Template:
    """Before a name, each pair of dollars is one dollar of text, and an odd one makes a reference."""
    rest = written.lstrip("$")
    dollars = len(written) - len(rest)
    if rest.startswith("{"):
        rest, dollars = written, 0
    if dollars == 1 and rest.strip():
        return Template(written, place, ("", ""), (rest.strip(),), is_whole=True)
    if dollars % 2:
        corrected = "$" * dollars + written
        diagnostics.add(
            place, f'"{written}" is neither a reference nor text', f'for text, write "{corrected}"'
        )
    texts, names, position = ["$" * (dollars // 2)], [], 0
    for match in _INSIDE.finditer(rest):
        texts[-1] += rest[position : match.start()] + "$" * (len(match[1]) // 2)
        position = match.end()
        if len(match[1]) % 2 == 0:
            texts[-1] += match[0].lstrip("$")
        elif match[2].strip() and match[3]:
            names.append(match[2].strip())
            texts.append("")
        else:
            diagnostics.add(place, f'"{written}" has an unfinished ${{…}}', "write ${name}, or $${ for text")
    texts[-1] += rest[position:]
    return Template(written, place, tuple(texts), tuple(names))
