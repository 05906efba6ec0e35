"""As="File", as far as the engine's part goes. A file is stored under the path of its address."""

import random

import pytest

from tests.support.scripts import (
    HOST,
    each,
    edge,
    episode,
    field,
    link_field,
    node,
    program,
    request,
    rule,
    script,
    start,
    tag,
)
from tests.support.simulation import bag, plan_of
from wndl_scrapy.engine.fetch import Failed, FailureKind, Fetch, Gone
from wndl_scrapy.engine.file_kinds import FileKind
from wndl_scrapy.engine.files import file_outcome
from wndl_scrapy.engine.host import Answer, deliver_answer
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.errors import ScriptError
from wndl_scrapy.plan.explain import plan_lines
from wndl_scrapy.plan.model import HopKind
from wndl_scrapy.web.page import Page


def file(name="file", css="a", **attributes):
    return field(name, css, As="File", **attributes)


def listed(*fields, more=""):
    return script(start("/", "list"), node("list", rule(each("li", field("name", "b"), *fields)), more))


def items(**contents):
    return "".join(f"<li><b>{name}</b>{content}</li>" for name, content in contents.items())


def links(*names):
    return "".join(f'<a href="{name}">get</a>' for name in names)


def run(text, pages, **options):
    """Gives the rows, the fetches of files and the report. The answers come in a shuffled order."""
    engine, rows, files, waiting = Engine(plan_of(text), [{}], **options), [], [], []
    chance = random.Random(1)
    while True:
        for output in iter(engine.take, None):
            (waiting if isinstance(output, Fetch) else rows if isinstance(output, dict) else []).append(
                output
            )
        if not waiting:
            return bag(rows), files, engine.report
        fetch = waiting.pop(chance.randrange(len(waiting)))
        path = fetch.request.url.removeprefix(f"{HOST}/")
        if fetch.hop.kind is HopKind.FILE:
            files.append(fetch)
            engine.deliver(fetch, answer_for(fetch, path))
        else:
            deliver_answer(engine, fetch, Answer(Page(fetch.request.url, pages[path].encode())))


def answer_for(fetch, path):
    if path == "broken":
        return Failed("HTTP 500", FailureKind.HTTP_STATUS, 500)
    if path.startswith(("bare", "announced")):
        content = path.partition("?")[0]
        kind = FileKind.BARE_PAGE if path.startswith("bare") else FileKind.ANNOUNCED_PAGE
        return file_outcome(fetch, f"{content}/get", kind)
    return Gone(404) if path.startswith("dead") else file_outcome(fetch, f"store/{path}")


@pytest.mark.parametrize(
    ("selector", "content"),
    [
        ({"CSS": "a"}, '<a href="x"><img src="icon"></a>'),
        ({"CSS": "a::attr(href)"}, '<a href="x#page=2">get</a>'),
        ({"CSS": "img"}, '<a href="elsewhere"><img src="x"></a>'),
        ({"CSS": "figure"}, '<figure><img src="x"></figure>'),
        ({"CSS": "video"}, '<video><source src="x"></video>'),
        ({"CSS": "i::attr(data-file)"}, '<i data-file="x"></i>'),
        ({"CSS": "i::attr(onclick)", "Regex": "'(.*)'"}, "<i onclick=\"get('x')\"></i>"),
        ({"CSS": "script", "JSON": "file"}, '<script>{"file": "/x"}</script>'),
    ],
)
def test_what_a_field_can_select(selector, content):
    rows, _, _ = run(listed(file(css=None, **selector)), {"": items(a=content)})
    assert rows == bag([{"name": "a", "file": "store/x"}])


def test_a_file_is_fetched_once_a_dead_link_is_null_and_a_failure_holds_its_row_back():
    page = items(
        a=links("x", "y"), b=links("y", "dead", "x"), c=links("x", "broken"), d="", e=links("mailto:a@b")
    )
    rows, files, report = run(listed(file(), file("all", Many="true")), {"": page})
    assert rows == bag(
        [
            {"name": "a", "file": "store/x", "all": ["store/x", "store/y"]},
            {"name": "b", "file": "store/y", "all": ["store/y", None, "store/x"]},
            {"name": "d", "file": None, "all": []},
            {"name": "e", "file": None, "all": [None]},
        ]
    )
    assert (len(files), report.status, report.failures[0].held_back) == (4, 3, 1)
    assert "linked files: 2 stored" in str(report)


@pytest.mark.parametrize(("count", "status"), [(2, 0), (20, 4)])
def test_many_links_that_are_all_dead_are_no_accident(count, status):
    page = items(**{f"n{n}": links(f"dead{n}") for n in range(count)})
    assert run(listed(file()), {"": page})[2].status == status


@pytest.mark.parametrize(
    ("addresses", "status"),
    [
        ("bare x", 4),
        ("x y bare1 z bare2", 4),
        ("bare?id=1 bare?id=2", 4),
        ("bare bare", 0),
        ("bare1 bare2 x", 0),
        ("bare announced x", 0),
        ("announced?id=1 announced?id=2 x y", 0),
    ],
)
def test_a_web_page_is_judged_by_the_fields_other_files(addresses, status):
    page = items(**{f"n{n}": links(address) for n, address in enumerate(addresses.split())})
    report = run(listed(file()), {"": page})[2]
    assert (report.status, f"{HOST}/bare" in str(report)) == (status, bool(status))


def test_a_field_of_pages_may_stand_beside_a_field_of_pictures():
    page = items(a=f"{links('bare1')}<img src=x>", b=f"{links('bare2')}<img src=y>")
    assert run(listed(file(), file("picture", "img")), {"": page})[2].status == 0


def test_files_in_named_records_and_beyond_a_nest():
    parts = tag("Records", field("size", "u"), file(), Name="parts", CSS="p")
    nested = edge("$more", "more", Nest="more")
    first = node("list", rule(each("li", field("name", "b"), link_field("more", "i a"))), nested)
    text = script(start("/", "list"), first, node("more", rule(parts, file("cover", "img"))))
    pages = {
        "": items(a=f"<i>{links('a')}</i>", b=f"<i>{links('b')}</i>"),
        "a": f"<img src=z><p><u>1</u>{links('x')}<p><u>2</u>",
        "b": f"<img src=z><p><u>3</u>{links('broken')}",
    }
    rows, _, report = run(text, pages)
    more = [{"parts": [{"size": "1", "file": "store/x"}, {"size": "2", "file": None}], "cover": "store/z"}]
    assert (rows, report.status) == (bag([{"name": "a", "more": more}]), 3)


def test_a_row_that_a_where_drops_costs_no_file_and_a_set_sees_the_path():
    steps = tag("Where", Test="$name = 'a'") + tag("Set", Name="copy", Value="in ${file}")
    text = listed(file(), more=steps)
    rows, files, _ = run(text, {"": items(a=links("x"), b=links("y"))})
    assert (rows, len(files)) == (bag([{"name": "a", "file": "store/x", "copy": "in store/x"}]), 1)
    assert "  3. download the files of file" in plan_lines(plan_of(text))


def test_a_program_downloads_what_it_binds_with_the_headers_that_say_who_asks():
    headers = (tag("Header", Name=name, Value="1") for name in ("X-Api-Key", "Accept"))
    steps = episode("e", request("in", file="$pdf"), User="ann", Passwd="pw")
    first = node("list", rule(file(), file("unused", "img")))
    text = script(start("/", "list", *headers, ID="in"), first, program=program(steps, Out="pdf"))
    rows, [fetch], _ = run(text, {"": f"<img src=z>{links('x')}"})
    assert rows == bag([{"pdf": "store/x"}])
    assert [header[:2] for header in fetch.private_headers] == [(HOST, "Authorization"), (HOST, "X-Api-Key")]
    assert (fetch.is_written, fetch.source.url) == (False, f"{HOST}/")


def test_without_downloads_a_field_keeps_its_address():
    rows, files, _ = run(listed(file()), {"": items(a=links("x"))}, downloads=False)
    assert (rows, files) == (bag([{"name": "a", "file": f"{HOST}/x"}]), [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (listed(file(), more=edge("$file", "list")), "holds a stored file's path"),
        (listed(file(Format="%Y")), "Format has no effect"),
        (script(start("/", "a"), node("a", rule(file()), rule(field("file", "b")))), "only one has As"),
    ],
)
def test_the_checker(text, message):
    with pytest.raises(ScriptError, match=f"test.xml:3:.*{message}"):
        plan_of(text)
