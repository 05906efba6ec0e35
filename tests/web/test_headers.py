import random

import pytest

from wndl_scrapy.web.headers import attachment_name, content_type, links


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("</2>; rel=next", ["/2"]),
        ('</1>; rel="prev", </a,b;c>;REL = "Last NEXT"', ["/a,b;c"]),
        (r'</2>; title="5\" disks, <b>; rel=prev"; rel="next"', ["/2"]),
        ('</1>; title="a; rel=next"; rel=prev', []),
        ("</1>; rel=prev; rel=next", []),
        ("</2>; crossorigin; rel='next'", ["/2"]),
        ('</2>; rel=next; anchor="/other"', []),
        ("</?q=caf\xc3\xa9&r=\xe9>; rel=next", ["/?q=caf%C3%A9&r=%E9"]),
        ("</?q=茶>; rel=next", ["/?q=%E8%8C%B6"]),
        ('</2>; rel="next', ["/2"]),
        ("", []),
    ],
)
def test_next_links(header, expected):
    assert links(header, "next") == expected


def test_nothing_in_a_quoted_title_is_read_as_syntax():
    chance = random.Random(1)
    for _ in range(500):
        written, expected = [], []
        for n in range(chance.randint(1, 4)):
            title = "".join(chance.choices(['\\"', "\\\\", ",", ";", "</x>", "rel=next", " "], k=6))
            relation = chance.choice(["next", "prev"])
            parameters = chance.sample([f'title="{title}"', f"rel={relation}"], 2)
            written.append("; ".join([f"</{n},;>", *parameters]))
            expected += [f"/{n},;"] if relation == "next" else []
        assert links(", ".join(written), "next") == expected


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("text/html, application/json", "application/json"),
        ("application/json, text/html; charset=big5", "text/html; charset=big5"),
        ("text/html; charset=gbk, text/html", "text/html; charset=gbk"),
        ("text/html; charset=gbk, text/html; charset=utf-8", "text/html; charset=utf-8"),
        ("text/plain; charset=gbk, text/html", "text/html"),
        ("text/html, */*, nonsense", "text/html"),
        ('text/html; x="a, b/c"', 'text/html; x="a, b/c"'),
        ("text/html, charset=big5", "text/html; charset=big5"),
    ],
)
def test_the_last_valid_content_type_counts(header, expected):
    assert content_type(header) == expected


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ('attachment; filename="a; b.pdf"', "a; b.pdf"),
        ("attachment; filename=plain.pdf; filename*=UTF-8''%E8%8C%B6.pdf", "茶.pdf"),
        ("inline; filename*=iso-8859-1'de'M%FCnchen.pdf", "München.pdf"),
        ('filename="caf\xc3\xa9.pdf"', "café.pdf"),
        ("attachment; filename=caf\xe9%20x.pdf", "café x.pdf"),
        ("attachment", None),
    ],
)
def test_an_attachments_name(header, expected):
    assert attachment_name(header) == expected
