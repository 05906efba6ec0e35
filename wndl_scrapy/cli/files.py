"""Writing the files that commands make."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from wndl_scrapy.errors import InputError


def write_file(path: Path, text: str) -> None:
    """All of the text or none of it: a write that fails leaves the earlier file as it was."""
    data = text.encode()
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device, which must not be replaced.
            path.write_bytes(data)
            return
        target = path.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".wndl-") as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot write the file: {error.strerror}; check the path") from None
