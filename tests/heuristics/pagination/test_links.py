import pytest

from wndl_scrapy.extract.rule import ReadOptions
from wndl_scrapy.language.write import FieldSpec, write_rule
from wndl_scrapy.learn.discover import find_next_page
from wndl_scrapy.learn.verify import rule_of
from wndl_scrapy.web.page import Page

LAST = 4


def address(n):
    return f"https://shop.example/list?page={n}"


def page_of(body, n=1):
    return Page(address(n), f"<meta charset=utf-8><body><a href=/>Home</a>{body}".encode())


def link(n, text, attributes=""):
    return f'<a href="?page={n}" {attributes}>{text}</a>' if 1 <= n <= LAST else ""


def steps(back, on, attributes=""):
    return lambda n: f"<div>{link(n - 1, back, attributes)} {link(n + 1, on, attributes)}</div>"


def numbers(n, current, other="{}", between=" "):
    return between.join(current.format(k) if k == n else other.format(link(k, k)) for k in range(1, LAST + 1))


def bootstrap(n):
    def step(k, text):
        dead = f'<li class="page-item disabled"><a href="#">{text}</a></li>'
        return f'<li class="page-item">{link(k, text)}</li>' if link(k, text) else dead

    pages = numbers(
        n, '<li class="page-item active"><a href="#">{}</a></li>', '<li class="page-item">{}</li>'
    )
    return f'<ul class="pagination">{step(n - 1, "Previous")}{pages}{step(n + 1, "Next")}</ul>'


PAGERS = {
    "rel": lambda n: link(n - 1, "Back", "rel=prev") + link(n + 1, "On", 'rel="next nofollow"'),
    "link in the head": lambda n: f'<link rel="next" href="?page={n + 1}">' * (n < LAST),
    "English": steps("« Previous", "Next&nbsp;page »", "class=button"),
    "German": steps("Zurück", "Nächste Seite"),
    "French": steps("Précédent", "Page suivante"),
    "Spanish": steps("Anterior", "Siguiente ›"),
    "Russian": steps("Назад", "Далее"),
    "Chinese": steps("上一頁", "下一頁"),
    "Japanese": steps("前へ", "次へ＞"),
    "Korean": steps("이전", "다음"),
    "a blog": steps("Newer posts", "Older posts"),
    "arrows": steps("‹", "›"),
    "pictures": steps('<img src="/i/prev.gif">', '<img src="/i/next.gif">'),
    "a count that changes": lambda n: link(n - 1, "Previous 10") + link(n + 1, f"Next {10 - 3 * n} results"),
    "icons with a class": lambda n: (
        link(n - 1, "<i></i>", "class='arrow prev'") + link(n + 1, "<i></i>", "class='arrow pager__next'")
    ),
    "icons with a caption": lambda n: link(
        n + 1, "<svg></svg>", f"aria-label='Go to next page, page {n + 1}'"
    ),
    "dead links at the ends": bootstrap,
    "a slide show too": lambda n: (
        '<a class="carousel-next" href="/slide/2">Next</a><p class=pages>' + numbers(n, "<b>{}</b>")
    ),
    "next and last": lambda n: f"<p>{numbers(n, '<b>{}</b>')} {link(n + 1, '›')} {link(LAST, '»')}</p>",
    "numbers and last": lambda n: f"<p>{link(1, '«')} {numbers(n, '<b>{}</b>')} {link(LAST, '»')}</p>",
    "numbers in a list": lambda n: (
        "<ul>" + numbers(n, "<li class=current><span>{}</span></li>", "<li>{}</li>") + "</ul>"
    ),
    "numbers that are all links": lambda n: (
        "<nav>" + numbers(n, f'<a href="?page={n}" aria-current=page>{{}}</a>') + "</nav>"
    ),
    "bare numbers": lambda n: f"<p>Page: {numbers(n, '{}', between=' | ')}</p>",
    "numbers in brackets": lambda n: f"<p>{numbers(n, '[{}]', '[{}]')}</p>",
}


@pytest.mark.parametrize("first", [1, 2, LAST - 1])
@pytest.mark.parametrize("pager", PAGERS)
def test_the_selector_from_one_page_leads_through_them_all(pager, first):
    found = find_next_page(page_of(PAGERS[pager](first), first))
    assert found.url == address(first + 1)
    rule = rule_of(write_rule([FieldSpec.of("next", found.query)]))
    given = [
        [each.values[0] for each in rule.read(page_of(PAGERS[pager](n), n), ReadOptions())]
        for n in range(1, LAST + 1)
    ]
    assert given == [[address(2)], [address(3)], [address(4)], []]


@pytest.mark.parametrize("pager", PAGERS)
def test_the_last_page_has_no_next(pager):
    assert find_next_page(page_of(PAGERS[pager](LAST), LAST)) is None


@pytest.mark.parametrize(
    "body",
    [
        '<a href="/delivery">Next day delivery</a>',
        '<a href="/tags/next">Next.js</a>',
        '<a href="javascript:go(2)">Next</a>',
        '<a href="#">Next</a>',
        '<a class="next-to-title" href="/about"><i></i></a>',
        '<a href="/about">More</a>',
        '<a href="?page=9">»</a>',
        '<a href="/books">›</a>',
        '<p>Page 1 of 4 <a href="/index4.html">»</a></p>',
        '<p>Rated 1 of 5 <a href="/reviews">›</a></p>',
        '<p>1/2/2024 <a href="/day/2">›</a></p>',
        '<div class="calendar"><b>1</b> <a href="/d/2">2</a> <a href="/d/3">3</a></div>',
    ],
)
def test_links_that_only_look_like_it(body):
    assert find_next_page(page_of(body)) is None


@pytest.mark.parametrize(("on", "last"), [("⟩", "⟫"), ("›", "»"), ("»", "⇉")])
@pytest.mark.parametrize("pages", [2, 4])
def test_an_arrow_beside_the_pages_number_needs_no_page_parameter(on, last, pages):
    arrows = f'<li><a href="/index2.html">{on}</a><li><a href="/index{pages}.html">{last}</a>'
    found = find_next_page(page_of(f"<ul><li>Page 1 / {pages}{arrows}</ul>"))
    assert found.url == "https://shop.example/index2.html"
    assert on in found.query.source
