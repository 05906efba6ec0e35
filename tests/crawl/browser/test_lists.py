"""Lists that scripts make, in a real browser. The pages of one kind share a crawl, each as an input row."""

import json
from collections import Counter

import pytest

from tests.support.scripts import each, field, node, rule, script, start, tag
from tests.support.server import Respond

PRELUDE = """<!DOCTYPE html><style>li{height:100px} ul{margin:0}</style><ul></ul><button>more</button><script>
const ul = document.querySelector("ul"), button = document.querySelector("button");
const li = (title) => `<li><h3>${title}</h3></li>`;
const add = (titles) => ul.insertAdjacentHTML("beforeend", [...titles].map(li).join(""));
const show = (titles) => { ul.innerHTML = ""; add(titles) };
const get = (url, options) => fetch(url, options).then((response) => response.json());
const range = (from, to) => Array.from({length: Math.max(0, to - from)}, (_, n) => from + n);
const atBottom = () => scrollY + innerHeight >= document.body.scrollHeight - 5;
let n = 0;
"""


def numbers(count):
    return [str(n) for n in range(count)]


def virtual(title, draw="ul.innerHTML = rows.map(row).join('')"):
    return f"""
    ul.style = "height:500px;overflow:auto;position:relative";
    ul.insertAdjacentHTML("afterend", "<style>ul::after{{content:'';display:block;height:2000px}}</style>");
    const row = (n) => `<li style="position:absolute;top:${{n * 100}}px"><h3>${{{title}}}</h3></li>`;
    ul.onscroll = () => {{
      const first = Math.floor(ul.scrollTop / 100), rows = range(first, Math.min(20, first + 6));
      {draw}
    }};
    ul.onscroll()"""


# For each page: its script, and the titles that it gives or the reason why it fails.
CLICKED = {
    "adds": (
        "add('aab'); button.onclick = () => { add('ba'); if (++n == 2) button.remove() }",
        list("aabbaba"),
    ),
    "draws-all-again": (
        "show('ab'); button.onclick = () => show('abcdef'.slice(0, 2 * ++n + 2))",
        list("abcdef"),
    ),
    "replaces": (
        "show('ab'); button.onclick = () => { show(['bc', 'de'][n]); button.disabled = ++n == 2 }",
        list("abbcde"),
    ),
    "reuses-elements": (
        "show('aab'); button.onclick = () => n < 2 && [...['bab', 'bbc'][n++]].forEach((t, i) => ul.children[i].firstChild.textContent = t)",
        list("aabbabbbc"),
    ),
    "shows-placeholders": (
        "show('a'); button.onclick = () => { button.remove(); show('..'); get('/slow').then(show) }",
        list("axy"),
    ),
    "wraps-around": ("show('ab'); button.onclick = () => show(['ab', 'cd'][++n % 2])", list("abcd")),
    "drops-old-ones": (
        "add('abc'); button.onclick = () => { if (n < 2) { ul.firstChild.remove(); add('de'[n++]) } }",
        list("abcde"),
    ),
    "navigates": (
        """const p = Number(new URLSearchParams(location.search).get('p')); show(['ab', 'cd', 'e'][p]);
        button.hidden = p == 2; button.onclick = () => location = '?p=' + (p + 1)""",
        list("abcde"),
    ),
    "navigates-to-nothing": ("show('ab'); button.onclick = () => location = '/missing'", list("ab")),
    "slow-answer": (
        "add('a'); button.onclick = () => { button.remove(); get('/slow').then(add) }",
        list("axy"),
    ),
    "slow-timer": (
        "add('a'); button.onclick = () => { button.remove(); setTimeout(add, 4000, 'b') }",
        list("ab"),
    ),
    "slow-job": (
        """add('a'); button.onclick = () => { button.remove();
        const polling = setInterval(() => fetch('/wall').then(() => ++n == 6 && (clearInterval(polling), add('b'))), 600) }""",
        list("ab"),
    ),
    "countdown": (
        """add('a'); button.onclick = () => { button.remove();
        const counting = setInterval(() => ++n == 6 && (clearInterval(counting), add('b')), 600) }""",
        list("ab"),
    ),
    "deaf-at-first": ("add('a'); button.onclick = () => n++ && (add('b'), button.remove())", list("ab")),
    "asks": ("add('a'); button.onclick = () => confirm('More?') && add('b')", "asked 'More?'"),
    "slow-worker": (
        """add('a'); button.onclick = () => { button.remove();
        new Worker('/worker.js').onmessage = (event) => add(event.data) }""",
        list("axy"),
    ),
    "under-a-banner": (
        """document.body.insertAdjacentHTML('beforeend', '<div style="position:fixed;inset:0">Cookies?</div>');
        add('a'); button.onclick = () => { add('b'); button.remove() }""",
        list("ab"),
    ),
    "has-a-clock": ("add('a'); (function tick() { document.title = n++; setTimeout(tick, 100) })()", ["a"]),
    "in-shadow": (
        "ul.innerHTML = '<div></div>'; ul.firstChild.attachShadow({mode: 'open'}).innerHTML = li('a')",
        ["a"],
    ),
    "not-logged-in": ("fetch('/401'); add('a')", ["a"]),
    "empty": ("setTimeout(() => ul.outerHTML = '<p class=none>None</p>', 300); button.remove()", []),
    "server-error": (
        "add('a'); button.onclick = () => { button.remove(); fetch('/500') }",
        "/500 failed: HTTP 500",
    ),
    "refused": (
        "add('a'); button.onclick = () => { button.remove(); fetch('/401') }",
        "/401 failed: HTTP 401",
    ),
    "refused-twice": ("fetch('/401'); add('a'); button.onclick = () => fetch('/401')", "HTTP 401"),
    "not-json": ("add('a'); button.onclick = () => get('/wall').then(add)", "a script of the page failed"),
    "navigates-to-error": ("show('a'); button.onclick = () => location = '/500'", "/500 failed: HTTP 500"),
    "empty-by-error": ("fetch('/401').then(() => ul.outerHTML = '<p class=none>None</p>')", "HTTP 401"),
    "opens-a-window": ("show('a'); button.onclick = () => open('/wall')", "opened another window"),
}
SCROLLED = {
    "endless": ("add(range(0, 15)); onscroll = () => atBottom() && n < 2 && add(range(++n * 15, n * 15 + 15))", numbers(45)),
    "drops-old-ones": (
        """add(range(0, 15)); onscroll = () => { if (atBottom() && n < 3) {
        range(0, 5).forEach(() => ul.firstChild.remove()); add(range(15 + n * 5, 20 + n++ * 5)) } }""",
        numbers(30),
    ),
    "fills-in-what-is-seen": (
        """add(Array(25).fill('…')); [...ul.children].forEach((e, i) => new IntersectionObserver(([seen]) => {
        if (seen.isIntersecting) e.firstChild.textContent = i }).observe(e))""",
        numbers(25),
    ),
    "shorter-than-the-window": ("add('a'); onscroll = () => n < 2 && add('bc'[n++])", list("abc")),
    "slow": (
        "add(range(0, 15)); new IntersectionObserver(([e]) => e.isIntersecting && !n++ && get('/slow').then(add)).observe(button)",
        [*numbers(15), "x", "y"],
    ),
    "virtual": (virtual("n"), numbers(20)),
    "virtual-with-equal-records": (virtual("'same'"), ["same"] * 20),
    "virtual-with-reused-elements": (
        virtual(
            "n",
            """if (!ul.firstChild) ul.innerHTML = rows.map(row).join('');
            for (const n of rows) { const e = ul.children[n % 6]; e.style.top = n * 100 + 'px'; e.firstChild.textContent = n }""",
        ),
        numbers(20),
    ),
    "server-error": ("add(range(0, 15)); onscroll = () => atBottom() && fetch('/500')", "/500 failed: HTTP 500"),
}  # fmt: skip
KINDS = {"click": (CLICKED, {"Click": "button"}), "scroll": (SCROLLED, {"Scroll": "true"})}


@pytest.mark.parametrize("kind", KINDS)
def test_each_record_comes_once_or_the_page_fails(crawl, site, kind):
    pages, render = KINDS[kind]
    site.pages = {f"/{kind}/{name}": f"{PRELUDE}{code}</script>" for name, (code, _) in pages.items()} | {
        "/slow": lambda _: site.closing.wait(3) or ["x", "y"],
        "/worker.js": Respond(
            "fetch('/slow').then((r) => r.json()).then((data) => postMessage(data))",
            headers={"Content-Type": "text/javascript"},
        ),
        "/wall": "<h1>Log in</h1>",
        "/500": 500,
        "/401": 401,
    }
    text = script(
        start(f"/{kind}/${{page}}", "list", tag("Render", WaitFor="li", **render)),
        node("list", rule(each("li", field("title", "h3")), tag("Empty", CSS=".none"))),
        inputs=tag("Input", Name="page", Type="InOut"),
    )
    inputs = crawl.write(json.dumps([{"page": name} for name in pages]), "pages.json")
    done = crawl(text, f"inputs={inputs}", RETRY_TIMES=0)
    done.says(3)
    failures = [line for line in done.err.splitlines() if line.startswith("  failed: ")]
    wrong = {}
    for name, (_, expected) in pages.items():
        titles = [row["title"] for row in done.rows if row["page"] == name]
        failure = "".join(line for line in failures if f"/{kind}/{name} " in line)
        if isinstance(expected, str):
            is_right = expected in failure and not titles
        else:
            is_right = Counter(titles) == Counter(expected) and not failure
        if not is_right:
            wrong[name] = failure or titles
    assert not wrong
