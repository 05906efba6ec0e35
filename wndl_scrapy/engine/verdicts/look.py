"""What a page is like, as plain data that is small enough to keep and to compare."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any

from wndl_scrapy.heuristics.page_signs import Ending


@dataclass(frozen=True, slots=True)
class PageLook:
    # "HTML", "JSON" or "XML", or "blank" for a page with no content.
    kind: str
    # Its length in bytes.
    size: int
    # Checksums of the parts that it is built of, and how many of those are in its body.
    shape: frozenset[int] = frozenset()
    body_parts: int = 0
    # A checksum of its title and its records, without the reference numbers that a wall adds.
    gist: int = 0
    # A checksum of its title and its first heading.
    heading: int = 0
    password_boxes: int = 0
    captchas: int = 0
    ending: Ending = Ending.LOOSE
    is_fragment: bool = False
    is_bare: bool = False
    # The members of a JSON answer that say how the request went, each as `name: value`.
    codes: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()

    def dump(self) -> dict[str, Any]:
        """As JSON data. This is part of a job folder's format."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "shape": sorted(self.shape)
        }

    @classmethod
    def load(cls, data: dict[str, Any]) -> PageLook:
        shape, ending = frozenset(data["shape"]), Ending(data["ending"])
        codes, messages = tuple(data["codes"]), tuple(data["messages"])
        return replace(cls(**data), shape=shape, ending=ending, codes=codes, messages=messages)
