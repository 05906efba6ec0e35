"""As="File" in real runs, and Scrapy's own FilesPipeline."""

import gzip
import itertools
import json
import shutil
from pathlib import Path

import botocore.session
import pytest
from moto.server import ThreadedMotoServer

from tests.support.scripts import each, field, node, query, rule, script, start, tag
from tests.support.server import Respond, moved, with_cookie
from wndl_scrapy import limits

LINKS = rule(each("a", field("link", XPath="."), field("file", XPath=".", As="File")))
FILES = script(start("/", "list"), node("list", LINKS))
PDF = b"%PDF-" + bytes(range(256)) * 1000
SIGN_IN = "<html><form><input name=user><input type=password></form></html>"


def download(crawl, site, files, **settings):
    site.pages |= {"/": "".join(f'<a href="{link}">{link}</a>' for link in files), **files}
    done = crawl(FILES, **settings)
    return done, {row["link"]: row["file"] for row in done.rows}


def test_a_file_is_stored_whole_or_not_at_all(crawl, site, tmp_path):
    packed, cut = gzip.compress(PDF), Respond(PDF[:99], headers={"Content-Length": len(PDF)}, ending="close")
    attempts = iter([cut, Respond(packed[:99], headers={"Content-Encoding": "gzip"})])
    site.pages = {"/blob": Respond(PDF + b"moved")}
    files = {
        "/a/r.pdf": Respond(PDF),
        "/b/r.pdf": Respond("a redirect's own body", 302, {"Location": "/blob"}),
        "/late.pdf": lambda got: next(attempts, Respond(packed, headers={"Content-Encoding": "gzip"})),
        "/x.tar.gz": Respond(packed, headers={"Content-Encoding": "gzip"}),
        "/cut.pdf": cut,
        "/large.pdf": Respond(PDF, headers={"Content-Length": limits.FILE_BYTES + 1}, ending="close"),
        "/private.pdf": SIGN_IN,
        "/dead.pdf": 404,
    }
    store = tmp_path / "store"
    done, results = download(crawl, site, files, FILES_STORE=store)
    stored = {str(path.relative_to(store)): path.read_bytes() for path in store.rglob("*") if path.is_file()}
    expected = {"/a/r.pdf": PDF, "/b/r.pdf": PDF + b"moved", "/late.pdf": PDF, "/x.tar.gz": packed}
    assert stored == {results[link]: content for link, content in expected.items()}
    assert [Path(results[link]).name for link in expected] == [Path(link).name for link in expected]
    assert results.keys() - expected.keys() == {"/dead.pdf"}
    assert results["/dead.pdf"] is None
    done.says(
        3, "cut.pdf (node linked files): the body is cut short", str(limits.FILE_BYTES), "a sign-in page came"
    )


def test_a_resumed_job_fetches_only_the_files_that_the_store_lacks(crawl, site, tmp_path):
    settings = {"FILES_STORE": tmp_path / "store", "JOBDIR": tmp_path / "job"}
    files = {"/a.txt": "a", "/b.txt": "b", "/c.txt": 500}
    done, first = download(crawl, site, files, **settings)
    assert (done.status, first.keys()) == (3, {"/a.txt", "/b.txt"})
    (tmp_path / "store" / first["/b.txt"]).unlink()
    site.log.clear()
    done, second = download(crawl, site, files | {"/c.txt": "c"}, **settings)
    assert (done.status, sorted(site.targets)) == (0, ["/b.txt", "/c.txt"])
    assert sorted((tmp_path / "store" / path).read_text() for path in second.values()) == ["a", "b", "c"]


def test_an_error_page_among_files_fails_the_run_and_is_asked_for_again(crawl, site, tmp_path):
    settings = {"FILES_STORE": tmp_path / "store", "JOBDIR": tmp_path / "job"}
    files = {"/get/1": Respond(PDF), "/get/2": "<html><h1>Sorry</h1></html>"}
    download(crawl, site, files, **settings)[0].says(4, "error pages", "/get/2")
    site.log.clear()
    done, _ = download(crawl, site, files | {"/get/2": Respond(PDF)}, **settings)
    assert done.status == 0
    assert [target for target in site.targets if target != "/"] == ["/get/2"]


def test_a_row_signs_in_again_for_its_file(crawl, site, tmp_path):
    sessions = itertools.count(1)
    site.pages = {
        "/": lambda got: with_cookie('<a href="/a.pdf">a</a>', f"sid={next(sessions)}"),
        "/a.pdf": lambda got: Respond(PDF) if got.cookies == "sid=2" else moved("/login"),
        "/login": SIGN_IN,
    }
    text = script(start("/", "list", query(user="ann", password="pw"), Method="Post"), node("list", LINKS))
    done = crawl(text, FILES_STORE=tmp_path / "store")
    done.says(0, "signed in again 1 time")
    assert (tmp_path / "store" / done.rows[0]["file"]).read_bytes() == PDF


def test_a_store_that_cannot_be_written_stops_the_run(crawl, site, tmp_path):
    def replace_the_store(got):
        shutil.rmtree(tmp_path / "store")
        return Respond(PDF)

    done, _ = download(crawl, site, {"/a.pdf": replace_the_store}, FILES_STORE=tmp_path / "store")
    done.says(1, "a file cannot be written")


@pytest.fixture
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    login = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    yield botocore.session.get_session().create_client("s3", endpoint_url=endpoint, **login)
    server.stop()


def test_a_file_is_stored_in_s3(crawl, site, s3, tmp_path):
    s3.create_bucket(Bucket="shop")
    login = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION_NAME": "us-east-1"}
    files = {"/r.pdf": Respond(PDF, headers={"Content-Type": "application/pdf"})}
    settings = {"FILES_STORE": "s3://shop/all", "AWS_ENDPOINT_URL": s3.meta.endpoint_url, **login}
    for _ in range(2):
        _, results = download(crawl, site, files, JOBDIR=tmp_path / "job", **settings)
    assert site.targets == ["/", "/r.pdf"]
    stored = s3.get_object(Bucket="shop", Key=f"all/{results['/r.pdf']}")
    assert (stored["Body"].read(), stored["ContentType"]) == (PDF, "application/pdf")


def test_scrapys_files_pipeline_has_each_rows_session_and_its_failures_count(
    crawl, site, other_site, tmp_path
):
    def page(got):
        who = got.params["who"]
        links = [
            f"/{who}.pdf",
            *(["/private.pdf", "/broken.pdf", "/away.pdf"] if who == "bo" else ["/dead.pdf"]),
        ]
        return with_cookie("".join(f'<a href="{link}">x</a>' for link in links), f"who={who}")

    def own(got):
        return f"{got.cookies} {got.headers['Authorization']}"

    site.pages = {"/": page, "/ann.pdf": own, "/bo.pdf": own, "/broken.pdf": 500, "/sign-in": SIGN_IN}
    site.pages |= {"/private.pdf": moved("/sign-in"), "/away.pdf": moved(f"{other_site.url}/away.pdf")}
    other_site.pages = {"/away.pdf": lambda got: str(got.headers["Authorization"])}
    entrance = start("/", "list", query(who="$who"), tag("Header", Name="Authorization", Value="key"))
    text = script(entrance, node("list", rule(field("file_urls", "a::attr(href)", Many="true"))))
    pipelines = json.dumps({"scrapy.pipelines.files.FilesPipeline": 1})
    inputs = crawl.write("who\nann\nbo\n", "in.csv")
    done = crawl(text, f"inputs={inputs}", ITEM_PIPELINES=pipelines, FILES_STORE=tmp_path / "store")
    assert sorted(path.read_text() for path in tmp_path.rglob("*.pdf")) == [
        "None",
        "who=ann key",
        "who=bo key",
    ]
    done.says(3, "private.pdf (node FilesPipeline): a sign-in page came", "HTTP 500", "met dead links")
    assert [[file["url"] for file in row["files"]] for row in done.rows] == [[f"{site.url}/ann.pdf"]]
