import random

import pytest

from wndl_scrapy.learn import Example, LearnError
from wndl_scrapy.learn.softmealy import learn_softmealy
from wndl_scrapy.learn.verify import first_mismatch, rows_of, rule_of
from wndl_scrapy.web.page import Page

FIRST = ["Ann", "Bob", "Mary-Jo", "Li", "José", "Karl", "Eve", "O'Neil", "J."]
LAST = ["Lee", "Stone", "McKay", "Berg", "Smith-Ray", "Ng", "Díaz", "Olsen"]
CITIES = ["Oslo", "New York", "Winston-Salem", "St. Paul", "Lima", "Rio de Janeiro"]
HTML = "<title>Staff</title><h1>Staff list</h1><p>See <a href=/h>help</a>.</p>{}<p>Call us: 555-0000</p>"
HEADING = f"{'Name':22}{'City':18}{'Phone':12}Fee\n{'-' * 60}\n"
ROW = "<tr><td>{name}</td><td>{city}</td><td>{phone}</td><td>{fee}</td></tr>"

# For each layout: the page, a record, and a record that has no phone if that may be.
LAYOUTS = {
    "pre with a heading": (
        HTML.format(f"<pre>{HEADING}{{}}</pre>"),
        "{name:22}{city:18}{phone:12}{fee}\n",
        None,
    ),
    "pre with a gap": (HTML.format("<pre>{}</pre>"), "{name:22}{phone:12}{fee}\n", "{name:34}{fee}\n"),
    "text with a title": ("Report 2020\n\n{}\nThe end\n", "{name:22}x         7     {fee}\n", None),
    "br list": (
        HTML.format("<p>{}</p>"),
        "{name}, {city} ({phone}) - ${fee}<br>",
        "{name}, {city} - ${fee}<br>",
    ),
    "one text node": (HTML.format("<p>Members: {}</p>"), "{name} ({phone}); ", None),
    "csv": ("id,name,phone,x,city\n{}", "7,{name},{phone},x,{city}\n", "7,{name},,x,{city}\n"),
    "tabs": ("{}", "{name}\t{phone}\t{city}\n", "{name}\t\t{city}\n"),
    "paragraphs": ("{}", "{name}\n{city}\n{phone}\nno remarks\n\n", None),
    "labels": ("{}", "Name: {name}\nPhone: {phone}\nFee: {fee}\n\n", "Name: {name}\nFee: {fee}\n\n"),
    "labels on a line": ("{}", "Name: {name} Phone: {phone} Fee: {fee}\n", "Name: {name} Fee: {fee}\n"),
    "table": (
        HTML.format(f"<table>{ROW.format(name='Name', city='City', phone='Phone', fee='Fee')}{{}}</table>"),
        ROW,
        ROW.replace("{phone}", ""),
    ),
    "far column": (
        HTML.format("<table>{}</table>"),
        "<tr><td>1<td>{name}" + "<td>x<td>" * 5 + "<td>{fee}",
        None,
    ),
    "definitions": (
        HTML.format("<dl>{}</dl>"),
        "<dt>{name}<dd>{city} <i>{phone}</i>",
        "<dt>{name}<dd>{city}",
    ),
    "tags left open": ("{}", "<span>{name}: <span>{city}<br>", None),
    "no closing tag": ("{}", "<br>:: {name} / {city}", None),
    "xml": ('<?xml version="1.0"?><all>{}</all>', "<p><n><![CDATA[{name}]]></n><f>{fee}</f></p>", None),
}


def page_of(text):
    kind = "text/xml" if text.startswith("<?xml") else "text/html" if "<" in text else "text/plain"
    return Page("http://site.example/", text.encode(), f"{kind}; charset=utf-8")


def learned(text, *records, **options):
    return rule_of(learn_softmealy([Example("page", page_of(text), records)], **options))


def generated(layout, seed):
    frame, full, short = LAYOUTS[layout]
    chance = random.Random(seed)
    records, parts = [], []
    for n in range(14):
        person = {
            "name": f"{chance.choice(FIRST)} {chance.choice(LAST)}",
            "city": chance.choice(CITIES),
            "phone": None if short and n % 4 == 2 else f"555-{chance.randint(1000, 9999)}",
            "fee": f"{chance.uniform(1, 2000):,.2f}",
        }
        records.append({name: value for name, value in person.items() if f"{{{name}" in full})
        parts.append((full if person["phone"] else short).format(**person))
    return frame.format("".join(parts)), records


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_three_examples_give_every_record_of_another_page(layout, seed):
    text, records = generated(layout, seed)
    other, expected = generated(layout, seed + 100)
    assert rows_of(learned(text, *records[:3]), page_of(other)) == expected


@pytest.mark.parametrize("layout", ["br list", "table", "labels", "definitions"])
def test_the_examples_need_not_be_the_first_records(layout):
    text, records = generated(layout, 1)
    assert rows_of(learned(text, records[9], records[3], records[6]), page_of(text)) == records


def test_chinese_text_with_no_delimiter_but_words():
    people = [("王小明", "台北"), ("李美", "新竹市"), ("陳志強", "高雄"), ("林雅婷", "花蓮縣")]
    text = "今日新聞\n" + "".join(f"記者{name}於{city}報導。\n" for name, city in people)
    records = [{"記者": name, "地點": city} for name, city in people]
    assert rows_of(learned(text, *records[:3]), page_of(text)) == records


def test_varying_order():
    text = """<p><b>Ann</b> Room: 4; Tel: 11<br><b>Bob</b> Tel: 12; Room: 5<br>
        <b>Cy</b> Tel: 13<br><b>Di</b> Room: 6b<br><b>Ed</b> Tel: 14 15; Room: 7</p>"""
    rows = [
        ("Ann", "4", "11"),
        ("Bob", "5", "12"),
        ("Cy", None, "13"),
        ("Di", "6b", None),
        ("Ed", "7", "14 15"),
    ]
    records = [dict(zip(["name", "room", "tel"], row, strict=True)) for row in rows]
    assert rows_of(learned(text, *records[:3]), page_of(text)) == records


def test_an_exception_becomes_an_alternative():
    text = "Ann: 4\nBob: 5\nCy = 6\nDi: 7\nEd = 8\n"
    records = [{"name": line.split()[0].strip(":"), "n": line[-1]} for line in text.splitlines()]
    assert rows_of(learned(text, *records[:3]), page_of(text)) == records


def test_attributes_and_addresses_as_written_or_absolute():
    items = "".join(
        f'<li><img src="i/{n}.png" alt="Cover {n}"> <a href="/b/{n}">Book {n}</a>' for n in range(5)
    )
    site = "http://site.example"
    records = [
        {"url": f"{site}/b/{n}", "image": f"{site}/i/{n}.png", "alt": f"Cover {n}", "title": f"Book {n}"}
        for n in range(5)
    ]
    text = HTML.format(f"<ul>{items}</ul>")
    assert rows_of(learned(text, records[0] | {"url": "/b/0"}, records[1]), page_of(text)) == records


def test_the_longer_of_two_lists_is_the_one_meant():
    def shop(names):
        best = "".join(f"<span class=best>{name}</span>" for name in ["Tea", "Rye"])
        return f"<div>{best}</div><ul>{''.join(f'<li><span class=name>{n}</span>' for n in names)}</ul>"

    rule = learned(shop(["Tea", "Rye", "Oil", "Jam", "Egg"]), {"name": "Tea"}, {"name": "Rye"})
    assert rows_of(rule, page_of(shop(["Fig", "Ham"]))) == [{"name": "Fig"}, {"name": "Ham"}]


def detail(title, **facts):
    rows = "".join(f"<tr><th>{label}</th><td>{value}</td></tr>" for label, value in facts.items())
    return f"<title>{title} | Shop</title><h1>{title}</h1><table>{rows}</table><h2>More</h2>"


def test_a_detail_page_is_one_record_whose_values_follow_their_labels():
    examples = [
        Example(
            "1",
            page_of(detail("Dune", Pages=412, ISBN=111)),
            ({"title": "Dune", "pages": "412", "isbn": "111"},),
        ),
        Example(
            "2",
            page_of(detail("Emma", Pages=380, ISBN=222)),
            ({"title": "Emma", "pages": "380", "isbn": "222"},),
        ),
    ]
    rows = rows_of(rule_of(learn_softmealy(examples)), page_of(detail("Kim", Series=3, ISBN=333)))
    assert rows == [{"title": "Kim", "pages": None, "isbn": "333"}]


@pytest.mark.parametrize(("many", "count"), [(None, 14), (True, 14), (False, 1)])
def test_one_example_on_a_list(many, count):
    text, records = generated("labels", 1)
    assert rows_of(learned(text, records[0], many=many), page_of(text)) == records[:count]


@pytest.mark.parametrize("name", ["RB", "@x", 'a "b"; c)', "單價", "a.1", "\\", "]]>"])
def test_any_field_name(name):
    rule = learned("a = 1\nb = 2\nc = 3\n", {"a": "a", name: "1"}, {"a": "b", name: "2"})
    assert rows_of(rule, page_of("z = 9")) == [{"a": "z", name: "9"}]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"x": "Zebra"}], 'page: record 1: "x" = "Zebra" is not on the page'),
        ([{"x": "Tea"}, {"x": "Ry"}], 'record 2: "x" = "Ry" begins or ends inside a word'),
        ([{"x": "Tea 4", "y": "4"}], '"y" = "4" has no place on the page apart from "x"'),
        (
            [{"x": "Tea"}, {"x": "Tea"}],
            'record 2: "x" = "Tea" has no place on the page apart from another record',
        ),
        ([{"x": "Tea", "y": None}], '"y" is null in every example'),
        ([{"x": None}], "the examples hold no value"),
    ],
)
def test_a_failure_names_the_field_and_value(records, message):
    with pytest.raises(LearnError) as caught:
        learned("<p>Tea 4<br>Rye 5</p>", *records)
    assert message in str(caught.value)


def test_on_any_page_the_rule_gives_its_examples_or_learning_says_why_not():
    chance = random.Random(3)
    noise = [
        *" \n\t,;:()",
        "<br>",
        "<b>",
        "</b>",
        "<td>",
        "<tr>",
        "<table>",
        "<pre>",
        "<li>",
        "<!-- -->",
        "x",
        "台",
    ]
    rules = 0
    for _ in range(120):
        text, records = "", []
        for n in range(chance.randint(1, 4)):
            record = {name: f"{name}{n}" for name in chance.sample("abc", chance.randint(1, 3))}
            for name, value in record.items():
                text += "".join(chance.choices(noise, k=chance.randrange(4)))
                text += f"<a title={value}>" if name == "c" else f" {value} "
            records.append(dict.fromkeys("abc") | record if chance.random() < 0.5 else record)
        examples = [Example("page", page_of(text), tuple(records))]
        try:
            rule = learn_softmealy(examples)
        except LearnError as error:
            assert any(f'"{name}"' in str(error) for name in "abc"), text
            continue
        assert first_mismatch(rule, examples) is None
        rules += 1
    assert rules > 40


@pytest.mark.parametrize(
    ("line", "given", "other"),
    [
        (
            "书名：{} 作者：{} 定价：{}元\n",
            ["红楼梦,曹雪芹,59", "西游记,吴承恩,47", "水浒传,施耐庵,50"],
            "宋元戏曲史,王元,20",
        ),
        (
            "{:6}{:16}{}\n",
            ["A1,Green tea,4.50", "B2,Rye loaf,3.00", "C3,Oat milk,2.25"],
            "D4,Route 66 map,1.00",
        ),
    ],
    ids=["a unit of a later field", "a number before the next column"],
)
def test_a_value_is_not_cut_at_what_only_resembles_its_end(line, given, other):
    def text(rows):
        return Page(
            "http://x.example/", "".join(line.format(*r.split(",")) for r in rows).encode(), "text/plain"
        )

    records = tuple(dict(zip("abc", row.split(","), strict=True)) for row in given)
    rule = rule_of(learn_softmealy([Example("page", text(given), records)]))
    assert [",".join(row.values()) for row in rows_of(rule, text([other]))] == [other]
