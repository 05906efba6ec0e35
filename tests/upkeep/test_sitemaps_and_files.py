"""Snapshots, drift, repair, traces, resuming and `seen`, for a script with a Sitemap and a file."""

import gzip

import pytest

from tests.support.scripts import edge, field, framed, node, rule, script
from tests.support.server import Respond

TITLES = [
    f"The {size} {colour} Book"
    for size in ("Big", "Little", "Old")
    for colour in ("Red", "Green", "Blue", "Grey")
]
PAGE = '<h1 class="title">{title}</h1><p><a href="/">Home</a> <a class="pdf" href="/{n}.pdf">Download</a></p>'


def publish(site, page=PAGE, titles=TITLES):
    """The books are in the last of many parts."""
    parts = "".join(f"<sitemap><loc>{site.url}/map-{n}.gz</loc></sitemap>" for n in range(12))
    site.pages = {"/sitemap.xml": f"<sitemapindex>{parts}</sitemapindex>"}
    for n in range(12):
        paths = [f"/book/{n}" for n in range(len(titles))] if n == 11 else ["/about"]
        entries = "".join(f"<url><loc>{site.url}{path}</loc></url>" for path in paths)
        site.pages[f"/map-{n}.gz"] = Respond(gzip.compress(f"<urlset>{entries}</urlset>".encode()))
    for n, title in enumerate(titles):
        site.pages |= {f"/book/{n}": framed(page.format(title=title, n=n)), f"/{n}.pdf": f"%PDF {title}"}


@pytest.fixture
def books(workspace, site):
    publish(site)
    book = node("book", rule(field("title", "h1.title"), field("pdf", "a.pdf", As="File")))
    text = script(edge(site.url, "book", Sitemap="/book/"), book, inputs='<Key Column="title"/>')
    (workspace.folder / "books.xml").write_text(text)
    return workspace


def test_upkeep_downloads_nothing_and_repairs_a_files_field(books, site):
    books("snapshot", "books.xml").says(0)
    books("test", "books.xml").says(0)
    trace = books("trace", "books.xml").out
    assert all(text in trace for text in ("/sitemap.xml", "/map-11.gz", ".pdf", "a run downloads"))
    publish(site, PAGE.replace('"pdf"', '"get"'))
    books("repair", "books.xml", "--write").says(0)
    assert not [target for target in site.targets if target.endswith(".pdf")]
    assert not (books.folder / "files").exists()
    done = books("run", "books.xml")
    done.says(0)
    stored = {row["title"]: (books.folder / "files" / row["pdf"]).read_text() for row in done.rows}
    assert stored == {title: f"%PDF {title}" for title in TITLES}


def test_a_changed_file_changes_its_row_and_a_job_goes_on_from_a_failed_part(books, site):
    def run(*more):
        return books("run", "books.xml", "seen=seen.db", *more)

    assert len(run().rows) == len(TITLES)
    publish(site, titles=TITLES[:-1])
    site.pages |= {"/0.pdf": "%PDF revised", "/map-3.gz": 500}
    assert run("-s", "JOBDIR=job").status == 3
    site.pages["/map-3.gz"] = site.pages["/map-4.gz"]
    site.log.clear()
    done = run("-s", "JOBDIR=job")
    assert (done.status, site.targets) == (0, ["/map-3.gz"])
    assert {row["title"]: row["_change"] for row in done.rows} == {
        TITLES[0]: "changed",
        TITLES[-1]: "removed",
    }
