"""What it takes to get a site's pages, and how a script says so."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from wndl_scrapy.heuristics.credentials import is_credential_name, is_token_name, looks_generated
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.language.write import element


@dataclass(frozen=True)
class Access:
    # Scrapy's settings. A script holds none, so its runs have to be given them again.
    settings: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    # The pages are loaded in a browser.
    renders: bool = False

    @property
    def inputs(self) -> dict[str, str]:
        """The value of each header, by the name of the input that stands for it in a script."""
        return {slug(name): value for name, value in self.headers.items()}

    @property
    def secret_names(self) -> list[str]:
        """The inputs whose values no script may hold."""
        return [name for name, value in self.inputs.items() if _is_secret(name, value)]

    def input_lines(self) -> list[str]:
        lines, secret_names = [], self.secret_names
        for name, value in self.inputs.items():
            lines += element("Input", [("Name", name), ("Default", None if name in secret_names else value)])
        return lines

    def edge_lines(self, url: str, dest: str) -> list[str]:
        children = []
        for name in self.headers:
            children += element("Header", [("Name", name), ("Value", f"${slug(name)}")])
        if self.renders:
            children += element("Render")
        return element("Edge", [("URL", url), ("Dest", dest)], children)


def _is_secret(name: str, value: str) -> bool:
    return is_credential_name(name) or is_token_name(name) or looks_generated(value)
