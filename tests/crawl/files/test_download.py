"""FileDownloads, driven by a small spider, and Scrapy's own FilesPipeline."""

import gzip
import json
from pathlib import Path

import botocore.session
import pytest
from moto.server import ThreadedMotoServer

from tests.support.scripts import TITLES, field, node, query, rule, script, start, tag
from tests.support.server import Respond, moved, with_cookie

SPIDER = """
from scrapy import Request
from wndl_scrapy import WndlSpider
from wndl_scrapy.crawl.convert import failure_outcome
from wndl_scrapy.crawl.files.download import FileDownloads

class Spider(WndlSpider):
    name = "files"

    def parse(self, response):
        yield from super().parse(response)
        if response.url.startswith("http"):
            self.files = FileDownloads(self.crawler, max_bytes=300_000)
            for link in response.css("a::attr(href)").getall():
                meta = {"cookiejar": 0, "link": link, "handle_httpstatus_list": [404]}
                request = response.follow(link, self.store, errback=self.lost, meta=meta, cookies={"sid": "1"})
                yield self.files.prepare(request)

    async def store(self, response):
        outcome = await self.files.finish(response)
        if isinstance(outcome, Request):
            yield outcome
        else:
            print(response.meta["link"], getattr(outcome, "path", outcome))

    def lost(self, failure):
        print(failure.request.meta["link"], failure_outcome(failure, failure.request))
"""
PDF = b"%PDF-" + bytes(range(256)) * 1000
SIGN_IN = "<html><form><input name=user><input type=password></form></html>"


def download(crawl, site, files, **settings):
    links = "".join(f'<a href="{link}">x</a>' for link in files)
    site.pages |= {"/": links + "<li><h3>a</h3>", **files}
    crawl.write(SPIDER, "file_spider.py")
    done = crawl(TITLES, spider="files", SPIDER_MODULES="file_spider", **settings)
    assert "Traceback" not in done.err, done.err
    return dict(line.split(" ", 1) for line in done.out.splitlines())


def test_a_file_is_stored_whole_or_not_at_all(crawl, site, tmp_path):
    packed, cut = gzip.compress(PDF), Respond(PDF[:99], headers={"Content-Length": len(PDF)}, ending="close")
    attempts = iter([cut, Respond(packed[:99], headers={"Content-Encoding": "gzip"})])
    site.pages = {"/blob": Respond(PDF + b"moved")}
    files = {
        "/a/r.pdf": lambda got: Respond(PDF) if got.cookies else 403,
        "/b/r.pdf": Respond("a redirect's own body", 302, {"Location": "/blob"}),
        "/late.pdf": lambda got: next(attempts, Respond(packed, headers={"Content-Encoding": "gzip"})),
        "/x.tar.gz": Respond(packed, headers={"Content-Encoding": "gzip"}),
        "/cut.pdf": cut,
        "/large.pdf": Respond(PDF * 2),
        "/private.pdf": SIGN_IN,
        "/dead.pdf": 404,
    }
    store = tmp_path / "store"
    results = download(crawl, site, files, FILES_STORE=store)
    stored = {str(path.relative_to(store)): path.read_bytes() for path in store.rglob("*") if path.is_file()}
    expected = {"/a/r.pdf": PDF, "/b/r.pdf": PDF + b"moved", "/late.pdf": PDF, "/x.tar.gz": packed}
    assert stored == {results[link]: content for link, content in expected.items()}
    assert [Path(results[link]).name for link in expected] == [Path(link).name for link in expected]
    assert "cut short" in results["/cut.pdf"]
    assert "300000" in results["/large.pdf"]
    assert "sign-in page" in results["/private.pdf"]
    assert results["/dead.pdf"] == "Gone(status=404)"


@pytest.fixture
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    login = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    yield botocore.session.get_session().create_client("s3", endpoint_url=endpoint, **login)
    server.stop()


def test_a_file_is_stored_in_s3(crawl, site, s3):
    s3.create_bucket(Bucket="shop")
    login = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION_NAME": "us-east-1"}
    files = {"/r.pdf": Respond(PDF, headers={"Content-Type": "application/pdf"})}
    results = download(
        crawl, site, files, FILES_STORE="s3://shop/all", AWS_ENDPOINT_URL=s3.meta.endpoint_url, **login
    )
    stored = s3.get_object(Bucket="shop", Key=f"all/{results['/r.pdf']}")
    assert (stored["Body"].read(), stored["ContentType"]) == (PDF, "application/pdf")


def test_scrapys_files_pipeline_has_each_rows_session_and_its_failures_count(
    crawl, site, other_site, tmp_path
):
    def page(got):
        who = got.params["who"]
        links = [f"/{who}.pdf"] + (
            ["/private.pdf", "/broken.pdf", "/dead.pdf", "/away.pdf"] if who == "bo" else []
        )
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
