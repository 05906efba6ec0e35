import pytest

from wndl_scrapy.extract.selector import XPath
from wndl_scrapy.heuristics.pagination.fallback import USUAL_NUMBER_XPATH, usual_next_xpath
from wndl_scrapy.heuristics.pagination.words import NEXT_BY_LANGUAGE, says_next
from wndl_scrapy.web.page import Page


def page_of(body, language=None):
    attribute = f" lang={language}" if language else ""
    return Page("https://shop.example/", f"<html{attribute}><meta charset=utf-8><body>{body}".encode())


def selected(xpath, body):
    page = page_of(body)
    return [link.attr("href") for link in XPath(xpath).all(page.document, page)]


@pytest.mark.parametrize("language", NEXT_BY_LANGUAGE)
def test_every_listed_phrase_is_found_on_a_page_of_its_language(language):
    xpath = usual_next_xpath(page_of(" ".join(NEXT_BY_LANGUAGE[language]), language))
    for phrase in (*NEXT_BY_LANGUAGE[language], "next"):
        for text in (phrase, f"{phrase.title()}&nbsp;»", phrase.upper()):
            assert selected(xpath, f"<a href=/>Home</a><a href=/2>\n{text}</a>") == ["/2"], text
        assert says_next(phrase)


@pytest.mark.parametrize(
    ("language", "text", "link"),
    [
        ("de-AT", "Bücher", "<a href=/2>Weiter</a>"),
        ("de", "Bücher", "<a href=/2 aria-label='Nächste Seite'><i></i></a>"),
        ("de", "Bücher", "<a href=/2 rel=next>2</a>"),
        ("en", "Books", "<a href=/2 aria-label='Next page, page 2'>›</a>"),
        (None, "Suche", "<a href=/2>Weiter</a>"),
        (None, "Книги", "<a href=/2>Далее →</a>"),
        ("en", "Bücher", "<a href=/2>Weiter</a>"),
        ("no", "Bøker", "<a href=/2>Neste</a>"),
    ],
)
def test_a_page_with_no_pager_gives_the_selector_for_one(language, text, link):
    assert selected(usual_next_xpath(page_of(text, language)), link) == ["/2"]


@pytest.mark.parametrize(
    "text", ["", "»", "|", "Next day delivery", "Next.js", "Weitere Filter", "ext", "Zurück"]
)
@pytest.mark.parametrize("language", ["de", None])
def test_other_links_are_left_alone(language, text):
    assert selected(usual_next_xpath(page_of("Bücher", language)), f"<a href=/x>{text}</a>") == []


def test_the_selector_names_no_alphabet_that_the_page_lacks():
    assert "далее" not in usual_next_xpath(page_of("Books"))


def test_the_number_after_the_current_one():
    pager = "<a href=/1>1</a> <b>2</b> <a href=/3>3</a> <a href=/4>4</a>"
    assert selected(USUAL_NUMBER_XPATH, pager) == ["/3"]
