"""Script and rule files, on disk or inside an egg."""

from __future__ import annotations

import codecs
import posixpath
import re
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import Path, PureWindowsPath

import webencodings

from wndl_scrapy import limits
from wndl_scrapy.diagnostics import Diagnostics, Place

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")


@dataclass(frozen=True, slots=True)
class Source:
    """A file's text. `name` is how messages refer to it, and `folder` is where its rule files are."""

    name: str
    text: str
    folder: Traversable | None = None
    encoding: str = "utf-8"

    def beside(self, relative: str, named_at: Place, diagnostics: Diagnostics) -> Source | None:
        file = self.locate(relative, named_at, diagnostics)
        if file is None or self.folder is None:
            return None
        name = posixpath.normpath(Path(self.name).parent.joinpath(relative.replace("\\", "/")).as_posix())
        source = read_source(file, name, self.folder, diagnostics, named_at)
        if source:
            diagnostics.texts.append(source.text)
        return source

    def locate(self, relative: str, named_at: Place, diagnostics: Diagnostics) -> Traversable | None:
        """A file that this one names, which must be in its folder or below."""
        path = posixpath.normpath(relative.replace("\\", "/"))
        if self.folder is None:
            diagnostics.add(named_at, "a script that is not in a file has no folder", "write the rule inline")
            return None
        file = self.folder.joinpath(path)
        is_outside = path.split("/")[0] in ("", "..") or bool(PureWindowsPath(path).drive)
        if not is_outside and isinstance(file, Path) and isinstance(self.folder, Path):
            is_outside = not file.resolve().is_relative_to(self.folder.resolve())
        if is_outside:
            diagnostics.add(
                named_at, f"{relative} is outside the script's folder", "move it into that folder"
            )
            return None
        return file


def read_source(
    file: Traversable, name: str, folder: Traversable, diagnostics: Diagnostics, named_at: Place | None = None
) -> Source | None:
    try:
        with file.open("rb") as stream:
            data = stream.read(limits.SCRIPT_BYTES + 1)
    except OSError as error:
        cause = (error.strerror or "no such file").lower()
        diagnostics.add(named_at or Place(name), f"cannot read {name}: {cause}", "check the path")
        return None
    if len(data) > limits.SCRIPT_BYTES:
        size = f"{limits.SCRIPT_BYTES // limits.MEGABYTE} MB"
        diagnostics.add(Place(name), f"the file is larger than {size}", "check the path, or split the script")
        return None
    return _decode(data, name, folder, diagnostics)


def _decode(data: bytes, name: str, folder: Traversable, diagnostics: Diagnostics) -> Source | None:
    declaration = _DECLARED_ENCODING.match(data)
    label = declaration[1].decode() if declaration else "UTF-8"
    remedy = 'save it as UTF-8, and write <?xml version="1.0" encoding="UTF-8"?> or nothing in its first line'
    try:
        declared = webencodings.lookup(label) or webencodings.Encoding(label, codecs.lookup(label))
        text, encoding = webencodings.decode(data, declared)
    except (LookupError, ValueError, AssertionError, TypeError):
        diagnostics.add(Place(name, 1), f"the encoding {label} is unknown", remedy)
        return None
    if bad := re.search("[\ufffd\0]", text):
        line = text.count("\n", 0, bad.start()) + 1
        diagnostics.add(Place(name, line), f"the file is not {label} text", remedy)
    elif encoding.name != "utf-8" and not data.isascii() and "\ufffd" not in data.decode(errors="replace"):
        diagnostics.add(Place(name, 1), f"the file says that it is {label}, but it is UTF-8", remedy)
    else:
        return Source(name, text, folder, encoding.codec_info.name)
    return None


def open_source(path: Path | str, diagnostics: Diagnostics) -> Source | None:
    return read_source(Path(path), str(path), Path(path).parent, diagnostics)
