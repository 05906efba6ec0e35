"""Request bodies: a template in which each value is escaped for its place."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.language.template import Template
from wndl_scrapy.web.json_text import dump_json

_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_ESCAPE = re.compile(r"\\.", re.DOTALL)


@dataclass(frozen=True)
class Body:
    template: Template
    is_json: bool

    @property
    def content_type(self) -> str:
        return "application/json" if self.is_json else "text/plain; charset=utf-8"

    @cached_property
    def _is_quoted(self) -> list[bool]:
        """For each value, whether it stands inside a JSON string."""
        quotes = itertools.accumulate(_ESCAPE.sub("", text).count('"') for text in self.template.texts[:-1])
        return [count % 2 == 1 for count in quotes]

    def filled(self, values: Mapping[str, Plain]) -> str:
        """Outside a string a value keeps its JSON type, and a text that is a plain number is a number."""
        parts = [self.template.texts[0]]
        for name, is_quoted, after in zip(
            self.template.names, self._is_quoted, self.template.texts[1:], strict=True
        ):
            value = values[name]
            text = value if isinstance(value, str) else dump_json(value)
            if self.is_json and is_quoted:
                text = dump_json(text)[1:-1]
            elif self.is_json and not _JSON_NUMBER.fullmatch(text):
                text = dump_json(value)
            parts += text, after
        return "".join(parts)
