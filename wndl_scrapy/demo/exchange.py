"""What a demo page is given, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import TypeAlias

_STYLE = """
body{font:16px/1.5 system-ui,sans-serif;margin:0;color:#222;background:#faf8f4}
header{background:#24424f;padding:.8rem 1.5rem}header a{color:#fff;font-weight:600;text-decoration:none}
.demo{background:#ffe9a8;margin:0;padding:.4rem 1.5rem;font-size:.9rem}
main{max-width:46rem;margin:1.5rem auto;padding:0 1.5rem}a{color:#17607d}
article{border-top:1px solid #ddd;padding:.6rem 0}article h3,article p{margin:0}.price{font-weight:600}
table{border-collapse:collapse}td,th{padding:.3rem 1.5rem .3rem 0;text-align:left}
input,select,button{font:inherit;padding:.3rem .5rem}nav{margin:1rem 0;display:flex;gap:1.5rem}
"""


@dataclass(frozen=True)
class DemoRequest:
    method: str
    # The query's parameters, and a form's.
    params: Mapping[str, str]
    cookies: Mapping[str, str]
    headers: Mapping[str, str]
    body: bytes

    def number(self, name: str, default: int = 1) -> int:
        text = self.params.get(name, "")
        return int(text) if text.isdecimal() and len(text) < 9 else default


@dataclass(frozen=True)
class DemoResponse:
    body: str
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    content_type: str = "text/html; charset=utf-8"


Site: TypeAlias = Mapping[str, Callable[[DemoRequest], DemoResponse]]


def page(
    site: str, title: str, body: str, status: int = 200, headers: Mapping[str, str] | None = None
) -> DemoResponse:
    html = f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(title)} · {site}</title><style>{_STYLE}</style></head>
<body><header><a href="/">{site}</a></header>
<p class="demo">This is a demo that runs on your own computer. Nothing here is for sale.</p>
<main><h1>{escape(title)}</h1>
{body}
</main></body></html>"""
    return DemoResponse(html, status, headers or {})
