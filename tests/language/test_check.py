"""Every mistake in a script gets its file, its line and a remedy."""

import random
import re

import pytest

from tests.support.scripts import (
    BOOK,
    LIST,
    LIST_RULE,
    PRICES,
    TITLES,
    columns,
    each,
    edge,
    episode,
    field,
    listing,
    loop,
    node,
    program,
    query,
    request,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.server import ROOT
from tests.support.simulation import simulate
from wndl_scrapy import limits
from wndl_scrapy.errors import ScriptError
from wndl_scrapy.language.source import Source
from wndl_scrapy.plan.compile import compile_script


def problems(text):
    with pytest.raises(ScriptError) as raised:
        compile_script(Source("s.xml", text) if isinstance(text, str) else text)
    return [str(problem) for problem in raised.value.problems]


def with_rule(*parts):
    return script(start("/", "n"), node("n", rule(*parts)))


def with_steps(*steps, url="$link", **types):
    takes = tag("EdgeInput", tag("EdgeParam", Name="link"))
    shelf = node("list", LIST_RULE, edge(url, "list", takes, ID="more"))
    types = types or {"Out": "T", "Tmp": "N"}
    return script(start("/", "list", ID="in"), shelf, program=program(episode("e", *steps), **types))


FIRST = request("in", title="$T", next="$N")

MISTAKES = [
    (TITLES.replace("</Node>", "</Nod>"), r"3: the XML is malformed .*; close <Node> of line 3 with </Node>"),
    (TITLES.replace('"list"', "“list”", 1), r"2: the XML is malformed .*; put each value in straight quotes"),
    (TITLES.replace('/"', '/?a=1&b=2"', 1), r"2: a bare & in &b=2 is not XML; write &amp;b=2"),
    (TITLES.replace('"test"', '"&copy;"'), r"1: a bare & .*; write &#169;"),
    ('<!DOCTYPE WNDL [<!ENTITY a "b">]>' + TITLES, r"1: the entity a is declared"),
    (" \n", r"1: the file is empty"),
    ("<html/>", r"1: the root element is <html>; it must be <WNDL>"),
    ("<WNDL>" + "<Loop>" * 10_000, r"1: elements nest over 40 deep"),
    (
        TITLES.replace("Records", "Recrods"),
        r"3: <Recrods> is not an element of <ExtractRule>; write <Records>",
    ),
    (
        TITLES.replace("</Node>", "<Field/></Node>"),
        r"3: <Field> cannot stand in <Node>; move it into <ExtractRule>",
    ),
    (TITLES.replace("Dest=", "Dst=", 1), r"2: <Edge> has no attribute Dst; did you mean Dest\?"),
    (TITLES.replace('Type="Edge"', 'Type="Link"', 1), r'3: Type="Link" is not valid; write Data or Edge'),
    (
        script(start("/", "list", tag("Timeout", Wait="0")), LIST),
        r'2: Wait="0" is not valid; write a number of',
    ),
    (script(start("/", "list", Charset="klingon"), LIST), r"2: klingon is not a charset"),
    (script(start("/", "lists"), LIST), r'2: Dest="lists" names no node; did you mean list\?'),
    (script(edge("shop.test", "list"), LIST), r'2: URL="shop.test" is not a web address'),
    (script(edge("file:///etc/hostname", "list"), LIST), r"2: URL=.* is not a web address"),
    (script(edge("${site}/a", "list"), LIST), r'2: .*put the site in Base="\$site"'),
    (script(start("/${q", "list"), LIST), r"2: .* has an unfinished"),
    (
        script(start("/", "list", query(max="$5")), LIST),
        r"2: \$5 is read as a reference; for text, write \$\$5",
    ),
    (script(start("/", "list", Max=3), LIST), r"2: Max bounds a loop, and this edge is in none"),
    (script(start("/", "list"), LIST, LIST), r'4: <Node Name="list"> is already on line 3'),
    (script(start("/${script}", "list"), LIST), r"2: script is an argument of the spider itself"),
    (TITLES.replace("$next", "$nxet"), r"3: \$nxet is no field on the way here; did you mean next\?"),
    (TITLES.replace("$next", "$$next"), r'3: "\$\$next" is the text \$next, not a reference; write "\$next"'),
    (TITLES.replace("$next", "next"), r'3: URL="next" is text, not the field; write URL="\$next"'),
    (
        TITLES.replace('Name="next"', 'Name="next" Many="true"'),
        r"3: the field next is a list, and an edge follows",
    ),
    (PRICES.replace('"price"', '"title"'), r"4: there is already a column title, at s.xml:3"),
    (script(start("/?q=$word", "list"), LIST), r"2: \$word inside an address .*; write \$\{word\}"),
    (with_rule(each("li", field("a", XPath="string(//b)"))), r"3: XPath .* from the page's root"),
    (with_rule(field("a", JSON="$.a")), r"3: JSON \$.a is not valid; write JMESPath"),
    (with_rule(field("a", JSON="size(a)")), r"3: JMESPath has no function size"),
    (with_rule(field("a", "p", Decimal=",")), r'3: Decimal has no effect without As="Number"'),
    (with_rule(field("a", "p", As="Date", Format="%m/%Y")), r"3: Format %m/%Y gives no date"),
    (with_rule(field("a", Column=1)), r"3: Column needs a row"),
    (
        with_rule(tag("Records", field("a", "b"), JSON="x")),
        r"3: the records are JSON, and the field a selects HTML",
    ),
    (script(start("/", "list", tag("Body", '{"a": ${b}')), LIST), r"2: the body is not JSON"),
    (script(start("/", "list", tag("Counter", Name="n")), LIST), r"2: a Counter counts next pages"),
    (script(start("/", "list", Else="true") + start("/", "list"), LIST), r"2: Else has no edge before it"),
    (
        TITLES.replace("</Node>", tag("Where", Test="$titel") + "</Node>"),
        r"3: \$titel is no field .* title\?",
    ),
    (with_steps(FIRST, tag("Set", Name="T")), r"4: <Set> must give T one value"),
    (
        with_steps(FIRST).replace("<Access>", '<Access><Match Name="T"/>'),
        r"4: nothing is joined or filtered on T",
    ),
    (
        with_steps(FIRST).replace("</Node>", tag("Where", Test="1") + "</Node>"),
        r"3: a node computes only in a script with no Program",
    ),
    (with_rule(), r"3: the rule is empty"),
    (with_rule(field("a")), r"3: <Field> has 0 selectors"),
    (with_rule(field("a", "p[")), r"3: CSS p\[ is not valid"),
    (with_rule(field("a", "//p")), r"3: CSS //p is not valid .*; put it in XPath="),
    (with_rule(field("a", XPath="p[")), r"3: XPath p\[ is not valid"),
    (with_rule(field("a", XPath="p[has-class('x')]")), r"3: XPath has no function has-class\(\)"),
    (with_rule(field("a", "p", Regex="(")), r"3: Regex \( is not valid"),
    (with_rule(each("li::text", field("a", "b"))), r"3: Records selects text"),
    (
        with_rule(each("li", field("a", XPath="(//b)[1]"))),
        r"3: XPath .* from the page's root.*; write \(\.//b\)\[1\]",
    ),
    (
        script(start("/", "n"), node("n", columns("a", "b"), columns("b", "c"))),
        r"3: the field b is also in the rule",
    ),
    (
        script(start("/", "n"), node("n", tag("Schema", tag("Attr", Name="titel")), columns("title"))),
        r"3: no rule .* titel; did you mean title",
    ),
    (
        with_steps(FIRST).replace("VarDeclr", "VarDeclar"),
        r"4: <VarDeclar> is not an element .*; write <VarDeclr>",
    ),
    (with_steps(FIRST, loop(request("more", {"link": "N"}))), r'4: Value="N" is text.*; write Value="\$N"'),
    (with_steps(FIRST, loop(request("more", {"link": "$N"})), url="$$link"), r'3: "\$\$link" is the text'),
    (with_steps(FIRST, request("more")), r"4: edge more gets no value for link"),
    (with_steps(FIRST, request("mor")), r"4: no edge has the ID mor; did you mean more\?"),
    (with_steps(FIRST, request("more", {"link": "$N", "x": "1"})), r"4: edge more takes no x"),
    (
        with_steps(request("more", {"link": "/2"}, title="$T")),
        r"4: edge more starts at node list, which no earlier",
    ),
    (with_steps(request("in", title="$T"), request("more", {"link": "$N"})), r"4: N has no value yet"),
    (with_steps(request("in", titel="$T")), r"4: node list has no field titel; did you mean title\?"),
    (with_steps(request("in", title="$T", next="$M")), r"4: there is no variable M"),
    (
        with_steps(request("in", title="T")),
        r'4: Value="T" is text.*; write Value="\$T"',
    ),
    (with_steps(FIRST, loop(request("in"))), r"4: the loop binds no variable"),
    (with_steps(FIRST).replace('Name="e"', 'Name="e" User="u"'), r"4: User and Passwd go together"),
    (with_steps(tag("Dependency", tag("DependOn", Name="x")), FIRST), r"4: there is no episode x"),
]


@pytest.mark.parametrize(("text", "expected"), MISTAKES, ids=[expected[:50] for _, expected in MISTAKES])
def test_one_mistake_gives_one_message(text, expected):
    (problem,) = problems(text)
    assert re.match(rf"s\.xml:{expected}", problem)


def test_all_mistakes_are_reported_at_once_in_order():
    text = (
        PRICES.replace('/"', '/?a&b"', 1)
        .replace('"li"', '"li["')
        .replace("$next", "$nxet")
        .replace('"price"', '"title"')
    )
    assert [problem.split(":")[1] for problem in problems(text)] == ["2", "3", "3", "4"]


def test_an_attribute_is_reported_on_its_own_line():
    (problem,) = problems(TITLES.replace(' Dest="list"', '\r\n\r\n  Dest="x"\n', 1))
    assert problem.startswith("s.xml:4:")


def test_places_slice_elements_out_of_the_text():
    text = "<!-- 書 -->\r\n" + PRICES.replace("></Edge>", "/>")
    model = compile_script(Source("s.xml", text)).script
    book, entrance = model.nodes["book"], model.entrance[0]
    assert text[book.place.start : book.place.end] == BOOK
    assert text[entrance.place.start : entrance.place.end] == start("/", "list").replace("></Edge>", "/>")
    assert text[entrance.url.place.start : entrance.url.place.end] == 'URL="http://shop.test/"'
    assert book.fields["price"].place.line == 5


def test_letter_case_and_a_doctype_change_nothing():
    shouted = re.sub(r"</?\w+|\b\w+=(?=\")|(?<=Type=)\"Edge\"", lambda word: word[0].upper(), TITLES)
    simulate(f'<!DOCTYPE WNDL SYSTEM "WNDL.dtd">{shouted}', {"/": listing("a")}).gives(titled("a"))


def test_a_node_that_nothing_leads_to_is_a_warning():
    (warning,) = compile_script(Source("s.xml", script(start("/", "list"), LIST, BOOK))).warnings
    assert "no edge leads to node book" in str(warning)


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [
        ("Big5", "big5"),
        ("cp950", "cp950"),
        ("Shift_JIS", "shift_jis"),
        ("UTF-16", "utf-16"),
        ("UTF-8", "utf-8-sig"),
    ],
)
def test_encodings(tmp_path, declared, encoding):
    path = tmp_path / "s.xml"
    path.write_text(
        f'<?xml version="1.0" encoding="{declared}"?>' + TITLES.replace('"title"', '"書名"'), encoding
    )
    assert list(compile_script(path).plan().columns) == ["書名"]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("\n<!-- é -->".encode("cp1252"), ":2: the file is not UTF-8 text"),
        (
            '<?xml version="1.0" encoding="ISO-8859-1"?><!-- é -->'.encode(),
            "says that it is ISO-8859-1, but it is UTF-8",
        ),
        (b'<?xml version="1.0" encoding="hex"?>', "encoding hex is unknown"),
        (b" " * (limits.SCRIPT_BYTES + 1), "larger than 2 MB"),
    ],
    ids=["undeclared", "misdeclared", "unknown", "huge"],
)
def test_files_that_cannot_be_read(tmp_path, data, expected):
    (tmp_path / "s.xml").write_bytes(data)
    assert expected in problems(tmp_path / "s.xml")[0]


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("rules\\bad.xml", r"rules/bad.xml:2: CSS p\[ is not valid"),
        ("absent.xml", r"s.xml:3: cannot read .*absent.xml"),
        ("../outside.xml", "outside the script's folder"),
        ("{outside}", "outside the script's folder"),
        ("link.xml", "outside the script's folder"),
    ],
)
def test_rule_files(tmp_path, file, expected):
    folder, outside = tmp_path / "scripts", tmp_path / "outside.xml"
    (folder / "rules").mkdir(parents=True)
    outside.write_text(columns("a"))
    (folder / "link.xml").symlink_to(outside)
    (folder / "rules/bad.xml").write_text(rule("\n", field("a", "p[")))
    (folder / "s.xml").write_text(script(start("/", "n"), node("n", rule(File=file.format(outside=outside)))))
    (problem,) = problems(folder / "s.xml")
    assert re.search(expected, problem)


def test_a_map_with_too_many_ways_through_it_is_refused():
    nodes = (node(f"n{n}", *(edge("/", f"n{m}") for m in range(n + 1, 30))) for n in range(30))
    assert "more than 5,000 steps" in problems(script(start("/", "n0"), *nodes))[0]


def test_no_mutation_of_a_script_crashes_the_checker():
    chance, outcomes = random.Random(1), set()
    originals = [
        PRICES,
        with_steps(FIRST, loop(request("more", {"link": "$N"})), loop(request("in", next="$N"))),
    ]
    originals += [
        (ROOT / "scripts" / name).read_text("utf-8")
        for name in ("exchange.xml", "api-search.xml", "fuzzy.xml", "fallback.xml", "dialect-2003.xml")
    ]
    words = [word for text in originals for word in re.findall(r'"[^"]*"|\w+', text)] + [
        '""',
        '"$"',
        '"${}"',
        '"$$$a"',
    ]
    for _ in range(3000):
        text = chance.choice(originals)
        for _ in range(chance.randint(1, 3)):
            pattern = chance.choice(
                [
                    r'"[^"]*"',
                    "'[^']*'",
                    r"<\w[^<>]*/>",
                    r' \w+="[^"]*"',
                    r"<(\w+)[^<>]*></\1>",
                    r"<(Node|Loop|Request).*?</\1>",
                    ".",
                ]
            )
            match = chance.choice(list(re.finditer(pattern, text)) or [re.match("", text)])
            text = (
                text[: match.start()]
                + chance.choice(["", match[0] * 2, chance.choice(words)])
                + text[match.end() :]
            )
        try:
            compile_script(Source("s.xml", text))
            outcomes.add("accepted")
        except ScriptError as error:
            assert error.problems
            outcomes.add("refused")
    assert outcomes == {"accepted", "refused"}
