"""Forms go out byte for byte as a real browser sends them."""

import os
import re
import subprocess
from html import escape
from json import dumps

import pytest

from tests.support.server import Respond, Site, wait_until
from wndl_scrapy.web.form import PageForms
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import submit

POST = '<form action="to" method="post"'
# For each: the HTML, its charset, and the parameters.
FORMS = {
    "controls": (
        f"{POST}><input name=q value=old><input name=off disabled><input value=unnamed><input type=hidden name=h value=' a~*b '>"
        "<input type=checkbox name=c checked><input type=checkbox name=d><input type=checkbox name=c value=2 checked>"
        "<input type=radio name=r value=1 checked><input type=radio name=r value=2 checked><input type=button name=b value=b>"
        "<textarea name=t>\n\na\nb</textarea><input type=reset name=z><input type=file name=f><input type=hidden name=_charset_>"
        "<button type=button name=no>x</button><button name=go>Go</button><input type=submit name=second></form>",
        "utf-8",
        {"q": "é +&="},
    ),
    "defaults": (
        f"{POST}><input type=range name=r><input type=color name=c><input type=number name=n value=x><input name=l value='a\nb'>"
        "<input name=t dirname=t.dir><fieldset disabled><legend><input name=kept></legend><input name=lost></fieldset>"
        "<input type=SUBMIT name=s></form>",
        "utf-8",
        {},
    ),
    "selects": (
        "<form action='to?dropped=1#f'><select name=a><option disabled>0<option> one  two </select><select name=e></select>"
        "<select name=b><option selected>1<option selected>2</select><select name=s size=3><option>1</select>"
        "<select name=m multiple><optgroup><option selected>1<option>2<option selected>3</select><select name=p><option>1<option>2</select></form>",
        "utf-8",
        {"p": "2"},
    ),
    "in a table": (
        f"<table>{POST}><tr><td><input name=a value=1><tr><td><input name=b></form></table><input name=c>",
        "utf-8",
        {},
    ),
    "cut off by an end tag": (
        f"<div>{POST}><input name=a></div><input name=b><script>'</form>'</script><input name=c></form><input name=d>",
        "utf-8",
        {},
    ),
    "closed inside a block": (f"{POST}><div></form><input name=a></div><input name=b>", "utf-8", {}),
    "nested": (
        f"{POST}><input name=a><form action=wrong><input name=b></form><input name=c></form>",
        "utf-8",
        {},
    ),
    "form attribute": (
        f"<input form=f name=a>{POST} id=f><input form=g name=b></form><form id=g><input form=f name=c></form>",
        "utf-8",
        {},
    ),
    "named button": (
        "<form action=wrong><input name=a><input type=submit name=one><button name=two value=2 formaction=to formmethod=post>x</button></form>",
        "utf-8",
        {"two": "2"},
    ),
    "one name, two buttons": (
        f"{POST}><button name=do value=back>b</button><button name=do value=on>o</button></form>",
        "utf-8",
        {"do": "on"},
    ),
    "image": (
        f"{POST}><input type=submit name=s><input type=image name=go value=v><input name=a></form>",
        "utf-8",
        {"go": "v"},
    ),
    "unnamed image": (f"{POST}><input name=a><input type=image></form>", "utf-8", {}),
    "multipart": (
        f"{POST} enctype=Multipart/Form-Data><input name='a\"b' value=é><textarea name=t>1\n2</textarea><input type=file name=f></form>",
        "utf-8",
        {},
    ),
    "plain text": (f"{POST} enctype=text/plain><input name=a value='1 &'><input name=b></form>", "utf-8", {}),
    "big5": (f"{POST}><input type=hidden name=名 value=功><input name=q></form>", "big5", {"q": "許😀"}),
    "latin-1": ("<form action=to><input name=q></form>", "iso-8859-1", {"q": "é€書"}),
    "accept-charset": (
        f"{POST} accept-charset='unknown shift_jis'><input name=q></form>",
        "utf-8",
        {"q": "表"},
    ),
    "base": ("<base href=deeper/><form action=to?kept=1 method=POST><input name=q></form>", "utf-8", {}),
}
USER = """<script>
const form = document.forms[0], buttons = [...form.querySelectorAll("button, input")].filter(
  control => ["submit", "image"].includes(control.type));
let button = buttons[0];
for (const [name, value] of Object.entries(%s)) {
  const named = buttons.find(control => control.name === name && control.value === value);
  if (named) button = named; else form.elements[name].value = value;
}
form.noValidate = true;
button ? button.click() : form.submit();
</script>"""


def body_of(name):
    html, charset, params = FORMS[name]
    return f"<!DOCTYPE html><body>{html}{USER % dumps(params)}".encode(
        charset
    ), f"text/html; charset={charset}"


@pytest.fixture(scope="module")
def browser_requests(chromium, tmp_path_factory):
    site = Site()
    for n, name in enumerate(FORMS):
        body, content_type = body_of(name)
        site.pages[f"/{n}/form"] = Respond(body, headers={"Content-Type": content_type})
    site.pages["/"] = "".join(
        f'<iframe src="/{n}/form" title="{escape(name)}"></iframe>' for n, name in enumerate(FORMS)
    )
    flags = "headless disable-gpu no-first-run disable-background-networking disable-component-update disable-sync"
    command = [chromium, *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path_factory.mktemp('profile')}", "--remote-debugging-port=0"]
    command += [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    with subprocess.Popen([*command, site.url], stderr=subprocess.DEVNULL) as browser:
        try:
            wait_until(lambda: sum("/to" in target for target in site.targets) == len(FORMS))
        finally:
            browser.terminate()
            site.close()
    return {int(received.target.split("/")[1]): received for received in site.log if "/to" in received.target}


def without_boundary(content_type, body):
    boundary = re.search(r"boundary=(.*)", content_type or "")
    return (content_type, body) if not boundary else ("multipart", body.replace(boundary[1].encode(), b"-"))


def test_forms_are_sent_as_chromium_sends_them(browser_requests):
    ours, theirs = {}, {}
    for n, (name, (_, _, params)) in enumerate(FORMS.items()):
        page = Page(f"http://shop.test/{n}/form", *body_of(name))
        request = submit(PageForms(page).read(page.document.select_one("form")), list(params.items()))
        sent = browser_requests[n]
        ours[name] = request.method, request.url, without_boundary(request.content_type, request.body)
        theirs[name] = (
            sent.method,
            f"http://shop.test{sent.target}",
            without_boundary(sent.headers["Content-Type"], sent.body),
        )
    assert ours == theirs


def sent(html, params=(), method=None, picked="form"):
    page = Page("http://shop.test/p?old=1", html.encode())
    element, forms = page.document.select_one(picked), PageForms(page)
    request = submit(forms.read(element) if picked == "form" else forms.clicked(element), params, method)
    return (
        request
        and f"{request.method} {request.url.removeprefix('http://shop.test')} {request.body.decode()}".strip()
    )


def test_parameters_replace_every_value_of_a_name_or_are_added():
    html = "<form><input type=checkbox name=c value=1 checked><input name=k><input type=checkbox name=c value=2 checked>"
    assert sent(html, [("new", "n"), ("c", "8"), ("c", "9")]) == "GET /p?c=8&c=9&k=&new=n"


def test_a_written_method_wins_and_no_action_means_the_page():
    assert sent("<base href=/other><form><input name=a>", method="POST") == "POST /p?old=1 a="


def test_an_image_can_be_clicked_at_a_point():
    assert (
        sent("<form><input type=submit name=s><input type=image name=m>", [("m.x", "7")])
        == "GET /p?m.x=7&m.y=0"
    )


def test_a_rule_can_pick_the_button():
    assert (
        sent("<form><button name=p value=1></button><button name=p value=2></button>", picked="[value='2']")
        == "GET /p?p=2"
    )


def test_a_form_that_goes_to_no_web_address_makes_no_request():
    assert sent("<form action='javascript:go()'>") is None


def test_a_disabled_button_is_never_clicked_and_no_other_takes_its_place():
    html = "<form><input name=a><input type=submit name=next value=n disabled><input type=submit name=delete>"
    assert sent(html) == "GET /p?a="
    assert sent(html, [("next", "n")]) is None
