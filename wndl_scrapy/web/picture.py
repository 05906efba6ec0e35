"""A picture's real address, which a page that loads its pictures late keeps out of `src`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from wndl_scrapy.web.dom import Element, Node, top_of

LAZY_ATTRIBUTES = (
    "data-src",
    "data-lazy-src",
    "data-original",
    "data-lazy",
    "data-lazyload",
    "data-echo",
    "data-cfsrc",
    "data-original-src",
)
SRCSET_ATTRIBUTES = ("data-srcset", "data-lazy-srcset", "srcset")

_MAY_LOAD_LATE = ",".join(f"[{name}]" for name in LAZY_ATTRIBUTES)
_STAND_IN_NAME = re.compile(
    r"(?:[\w-]*[_-])?(?:blank|spacer|pixel|placeholder|loading|loader|spinner|lazy|lazyload|transparent|1x1|gr[ae]y)"
    r"\.(?:gif|png|svg)",
    re.IGNORECASE,
)
# These are too common among real pictures to count unless the element has another address.
_LIKE_A_STAND_IN = re.compile(
    r"(?:placeholder|loading|lazy|no[_-]?(?:image|photo|pic)|default|dummy|empty|blank|lqip)[^/]*$",
    re.IGNORECASE,
)
_DRAWING = re.compile(r"\.(?:gif|svg)(?:\?|$)", re.IGNORECASE)
# An address may hold commas, so only one at its end, or after its size, ends a candidate.
_CANDIDATE = re.compile(r"([^\s,](?:\S*[^\s,])?)(?:,+|\s+([^,]*)|$)")
_PICTURE_FILE = re.compile(r"[^\s?]+\.(?:jpe?g|png|gif|webp|avif|svg)(?:\?\S*)?", re.IGNORECASE)
_SIZE = re.compile(r"([0-9]*\.?[0-9]+)[wx]")


def picture_address(picture: Element) -> str | None:
    """The address, as it is written, of the picture that an `<img>` shows once it has loaded."""
    written = (picture.attr("src") or "").strip()
    late = _late_address(picture) if picture.matches(_MAY_LOAD_LATE) else None
    if _is_stand_in(written):
        return late or next(filter(None, _other_addresses(picture)), written or None)
    late = late or _late_candidate(picture)
    return late if late and _is_replaced(picture, written, late) else written


def _late_candidate(picture: Element) -> str | None:
    return largest_candidate(picture.attr("data-srcset") or picture.attr("data-lazy-srcset") or "")


def _is_replaced(picture: Element, written: str, late: str) -> bool:
    """The other address may only be that of a larger copy."""
    if "lazy" in (picture.attr("class") or "").lower():
        return True
    if any(sign.search(written) and not sign.search(late) for sign in (_LIKE_A_STAND_IN, _DRAWING)):
        return True
    return written in _shared_sources(top_of(picture))


def _is_stand_in(address: str) -> bool:
    name = address.partition("?")[0].rpartition("/")[2]
    return not address or address.startswith(("data:", "about:", "#")) or bool(_STAND_IN_NAME.fullmatch(name))


def is_picture_file(address: str) -> bool:
    return bool(_PICTURE_FILE.fullmatch(address.strip()))


def srcset_candidates(srcset: str) -> list[tuple[str, str]]:
    """Each address, with its size as it is written, such as `2x`."""
    return [(address, size.strip()) for address, size in _CANDIDATE.findall(srcset)]


def largest_candidate(srcset: str) -> str | None:
    real = [candidate for candidate in srcset_candidates(srcset) if not candidate[0].startswith("data:")]
    return max(real, key=lambda candidate: _size(candidate[1]))[0] if real else None


def is_fallback_copy(picture: Element) -> bool:
    """Whether it is in a `<noscript>`, and repeats the picture beside that."""
    noscript = picture.closest("noscript")
    return noscript is not None and any(
        twin.tag == "img" and picture_address(twin) == picture_address(picture)
        for twin in _neighbours(noscript)
    )


def _size(written: str) -> float:
    size = _SIZE.match(written)
    return float(size[1]) if size else 1


def _late_address(picture: Element) -> str | None:
    """Some of these attributes also serve as flags, as in `data-lazy="true"`."""
    values = ((picture.attr(name) or "").strip() for name in LAZY_ATTRIBUTES)
    return next(
        (value for value in values if ("/" in value or "." in value) and not _is_stand_in(value)), None
    )


def _other_addresses(picture: Element) -> Iterator[str | None]:
    parent = picture.parent
    sources = parent.select("source") if isinstance(parent, Element) and parent.tag == "picture" else []
    for element in (picture, *sources):
        for name in SRCSET_ATTRIBUTES:
            yield largest_candidate(element.attr(name) or "")
    for neighbour in _neighbours(picture):
        if neighbour.tag == "noscript" and (copy := neighbour.select_one("img")):
            yield copy.attr("src")
    yield _address_in_any_attribute(picture)


def _address_in_any_attribute(picture: Element) -> str | None:
    """A site's own loader has its own attribute. Beside a file in `src`, that may be for zooming or hovering."""
    if not (picture.attr("src") or "data:").startswith("data:"):
        return None
    values = ((picture.attr(name) or "").strip() for name in picture.attrs if name.startswith("data-"))
    return next(filter(is_picture_file, values), None)


def _neighbours(element: Element) -> Iterator[Element]:
    for siblings in (element.next_siblings, element.previous_siblings):
        if nearest := next((node for node in siblings if isinstance(node, Element)), None):
            yield nearest


@lru_cache(maxsize=1)
def _shared_sources(top: Node) -> frozenset[str]:
    """A `src` that different pictures have in common is a stand-in, whatever its name."""
    pictures = defaultdict(set)
    for picture in top.select("img[src]"):
        if late := _late_address(picture):
            pictures[(picture.attr("src") or "").strip()].add(late)
    return frozenset(source for source, addresses in pictures.items() if len(addresses) > 1)
