"""The egg that carries every agent's files to the nodes.

A job's process reads an egg's whole index four times before it starts, which for thousands of agents costs more
than a short run. So the files are in up to 256 inner archives, and a job opens only those that it needs.
"""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from importlib.resources import files
from importlib.resources.abc import Traversable

_PACKAGE = "wndl_fleet"
_PROJECT = {
    "EGG-INFO/PKG-INFO": f"Metadata-Version: 1.0\nName: {_PACKAGE}\nVersion: 1\n",
    "EGG-INFO/entry_points.txt": f"[scrapy]\nsettings = {_PACKAGE}.settings\n",
    f"{_PACKAGE}/__init__.py": "",
    f"{_PACKAGE}/settings.py": "from wndl_scrapy.manager.job.settings import *\n",
}


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def version_of(contents: Mapping[str, bytes]) -> str:
    """Each name begins with the digest of what it holds."""
    return digest(json.dumps([_PROJECT, sorted(contents)]).encode())


def pack(contents: Mapping[str, bytes]) -> bytes:
    archives = defaultdict[str, dict[str, bytes]](dict)
    for name, data in contents.items():
        archives[f"{_PACKAGE}/{_archive_of(name)}"][name] = data
    inner = {name: zipped(members) for name, members in archives.items()}
    return zipped({**_PROJECT, **inner}, zipfile.ZIP_STORED)


def unpacked(name: str, more: Mapping[str, bytes] | None = None) -> Traversable:
    """On a node: a file of the active egg, or a folder if the name ends in a slash. The folder gains `more`."""
    buffer = io.BytesIO(files(_PACKAGE).joinpath(_archive_of(name)).read_bytes())
    if more:
        with zipfile.ZipFile(buffer, "a") as archive:
            for relative, data in more.items():
                archive.writestr(name + relative, data)
    return zipfile.Path(buffer, name)


def _archive_of(name: str) -> str:
    return f"{name[:2]}.zip"


def zipped(members: Mapping[str, str | bytes], compression: int = zipfile.ZIP_DEFLATED) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def unzipped(data: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
