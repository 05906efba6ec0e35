"""The page's templates, which escape everything, and the words that they use for times and values."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from wndl_scrapy.manager.store.values import json_text
from wndl_scrapy.phrases import counted, shortened

_UNITS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))
_STORED_FILE = re.compile(r"[0-9a-f]{32}/[^/]+")


def _link(path: str, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path


def _from_now(time: str) -> str:
    seconds = (datetime.fromisoformat(time) - datetime.now(UTC)).total_seconds()
    for size, unit in _UNITS:
        if abs(seconds) >= 1.5 * size:
            amount = f"{round(abs(seconds) / size)} {unit}"
            return f"in {amount}" if seconds > 0 else f"{amount} ago"
    return "now" if seconds > 0 else "just now"


def _cell(value: object, longest: int = 200) -> str:
    text = value if isinstance(value, str) else json_text(value)
    return shortened(text, longest)


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "from_now": _from_now,
    "cell": _cell,
    "number": lambda number: "" if number is None else f"{number:,}",
    "counted": counted,
    "segment": lambda name: quote(name, safe=""),
}
_TEMPLATES.tests["address"] = lambda value: (
    isinstance(value, str) and bool(re.fullmatch(r"https?://\S+", value))
)

_TEMPLATES.tests["stored_file"] = lambda value: isinstance(value, str) and bool(_STORED_FILE.fullmatch(value))
_TEMPLATES.tests["objects"] = lambda value: (
    isinstance(value, list) and bool(value) and all(isinstance(member, dict) for member in value)
)
_TEMPLATES.globals["link"] = _link


def render(template: str, **context: Any) -> bytes:
    return _TEMPLATES.get_template(f"{template}.html").render(context).encode(errors="replace")
