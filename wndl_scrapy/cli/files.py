from pathlib import Path
def write_file(path: Path, text: str) -> None:
    path.write_text(text, "utf-8")
