from rich.console import Console

from wndl_scrapy.cli.table import table
from wndl_scrapy.web.json_text import load_json


def test_a_number_is_shown_with_all_its_digits():
    console = Console(width=100)
    with console.capture() as shown:
        console.print(table(["rate"], [load_json('{"rate": 0.12345678901234567890123}')]))
    assert "0.12345678901234567890123" in shown.get()
