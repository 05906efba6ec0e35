"""`python -m tests.support.update_manual PAGE...` writes the real output into examples that show something else."""

import sys
import tempfile
from pathlib import Path

from tests.support.manual import run_page


def update(path):
    text = path.read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder:
        untrue = [example for example in run_page(text, Path(folder)) if not example.is_true]
    for example in reversed(untrue):
        start, end = example.span
        text = text[:start] + example.rewritten() + text[end:]
    path.write_text(text, "utf-8")
    for example in untrue:
        print(f"{path}: {example.rewritten()}", end="")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        update(Path(argument))
