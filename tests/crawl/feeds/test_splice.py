import threading

from wndl_scrapy.crawl.feeds.splice import ByteRange, RowsBookmark, locked, replace_file


def test_runs_that_add_to_one_file_at_once_lose_nothing(tmp_path):
    target = tmp_path / "rows.jsonl"

    def add(line):
        for _ in range(20):
            with locked(target) as old:
                replace_file(target, [ByteRange.of(old), line])

    lines = [b"a\n", b"b\n", b"c\n"]
    threads = [threading.Thread(target=add, args=(line,)) for line in lines]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(target.read_bytes().splitlines(keepends=True)) == sorted(lines * 20)


def test_rows_that_never_landed_are_not_mistaken_for_another_jobs(tmp_path):
    (tmp_path / "rows").write_bytes(b"a\nb\nc\n")
    with (tmp_path / "rows").open("rb") as file:
        rows = ByteRange(file, 2, 4)
        intended = RowsBookmark.of(rows, 6)
        assert intended.find(ByteRange.of(file)) is None
        assert intended._replace(is_written=True).find(ByteRange.of(file)) == rows
