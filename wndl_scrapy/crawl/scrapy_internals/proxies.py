"""The marks that Scrapy's proxy middleware leaves in a request's meta."""

from __future__ import annotations

from scrapy import Request


def has_proxy_from_environment(request: Request) -> bool:
    """Such a proxy is chosen afresh for each address, so it must not be copied to another request."""
    return bool(request.meta.get("_scheme_proxy"))


def forget_proxy_from_environment(request: Request) -> None:
    """Lets `no_proxy` and the scheme decide again."""
    if has_proxy_from_environment(request):
        for key in "_scheme_proxy", "_auth_proxy", "proxy":
            request.meta.pop(key, None)
        request.headers.pop("Proxy-Authorization", None)
