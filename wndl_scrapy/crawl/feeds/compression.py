"""Opening a compressed feed and packing it again, so that rows can be put inside it."""

from __future__ import annotations

import importlib
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from scrapy.extensions.postprocessing import Bz2Plugin, GzipPlugin, LZMAPlugin, PostProcessingManager
from scrapy.utils.misc import load_object

# The module that reads what each of Scrapy's plugins writes.
_READERS = {GzipPlugin: "gzip", Bz2Plugin: "bz2", LZMAPlugin: "lzma"}


class Compression:
    def __init__(self, options: dict[str, Any], module: str) -> None:
        self._options, self._module = options, importlib.import_module(module)

    @classmethod
    def of(cls, options: dict[str, Any]) -> Compression | None:
        """None unless the feed's only post-processing is one that can be undone."""
        modules = [_READERS.get(load_object(plugin)) for plugin in options.get("postprocessing") or ()]
        return cls(options, modules[0]) if len(modules) == 1 and modules[0] else None

    def unpacked(self, file: IO[bytes], folder: Path) -> IO[bytes]:
        """A temporary file in the folder. Raises OSError."""
        plain = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        file.seek(0)
        try:
            shutil.copyfileobj(self._module.open(file), plain)
        except Exception as error:  # noqa: BLE001
            # Each module has error classes of its own.
            raise OSError(f"it cannot be unpacked ({error})") from None
        return plain

    def pack(self, chunks: Iterable[bytes], file: IO[bytes]) -> None:
        packer = PostProcessingManager(self._options["postprocessing"], file, self._options)
        for chunk in chunks:
            packer.write(chunk)
        packer.close()
