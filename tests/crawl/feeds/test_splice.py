import threading

from wndl_scrapy.crawl.feeds.splice import ByteRange, RowsBookmark, chunks_of
from wndl_scrapy.storage.atomic import locked, replacing


def test_runs_that_add_to_one_file_at_once_lose_nothing(tmp_path):
    target = tmp_path / "rows.jsonl"

    def add(line):
        for _ in range(20):
            with locked(target), target.open("a+b") as old, replacing(target) as new:
                new.writelines(chunks_of([ByteRange.of(old), line]))
                assert old.closed

    lines = [b"a\n", b"b\n", b"c\n"]
    threads = [threading.Thread(target=add, args=(line,)) for line in lines]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(target.read_bytes().splitlines(keepends=True)) == sorted(lines * 20)
    assert list(tmp_path.iterdir()) == [target]


def test_rows_that_never_landed_are_not_mistaken_for_another_jobs(tmp_path):
    (tmp_path / "rows").write_bytes(b"a\nb\nc\n")
    with (tmp_path / "rows").open("rb") as file:
        rows = ByteRange(file, 2, 4)
        intended = RowsBookmark.of(rows, 6)
        assert intended.find(ByteRange.of(file)) is None
        assert intended._replace(is_written=True).find(ByteRange.of(file)) == rows
