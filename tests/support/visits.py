"""Small shops to visit, and a check of the rows that a recorded script gives."""

from collections import Counter
from html import escape

from tests.support.server import QUICK, run

_KINDS = ("Lamp", "Chair", "Kettle", "Rug", "Clock", "Mirror", "Basket")
_MAKERS = ("Alder & Sons", "Birchwood", "Cedar Works", "Damson Ltd", "Elm Street")
THINGS = [
    {"id": 100 + n, "name": f"{('Red', 'Blue')[n % 2]} {_KINDS[n % 7]} model {n}", "price": f"${10 + 3 * n}.50", "maker": _MAKERS[n % 5]}
    for n in range(23)
]  # fmt: skip
SIZE = 5


def html(body, title="Shop"):
    menu = '<a href="/">Home</a> <a href="/about">About us</a> <a href="/help">Help</a>'
    return f"<!doctype html><title>{title}</title><header><nav>{menu}</nav></header><main><h1>{title}</h1>{body}</main>"


def cards(things):
    return "".join(
        f'<div class="card"><h3><a href="/thing/{t["id"]}">{escape(t["name"])}</a></h3><span class="price">{t["price"]}</span></div>'
        for t in things
    )


def part(number, things=THINGS):
    return things[(int(number) - 1) * SIZE : int(number) * SIZE]


def has_more(number, things=THINGS):
    return int(number) * SIZE < len(things)


def named(word):
    return [thing for thing in THINGS if word.lower() in thing["name"].lower()]


def paged(request):
    number = int(request.params.get("page", 1))
    onward = f'<a href="/list?page={number + 1}">Next</a>' * has_more(number)
    back = f'<a href="/list?page={number - 1}">Previous</a>' * (number > 1)
    return html(f'<section>{cards(part(number))}</section><p class="pager">{back} {onward}</p>')


def details():
    return {
        f"/thing/{t['id']}": html(
            f"<dl><dt>Maker<dd>{escape(t['maker'])}<dt>Code<dd>C{t['id']}</dl>", t["name"]
        )
        for t in THINGS
    }


def shop():
    home = html('<p><a href="/list">Catalogue</a></p>')
    return {"/": home, "/list": paged, "/about": html("<p>We sell things.</p>"), **details()}


def app(ask, records="answer.items", setup=""):
    """A page that shows the records of each answer, and has a button for more."""
    return html(f"""<div id=out></div><button id=more>Load more</button><script>let n = 0, answer;
    async function load() {{ {setup} n++; answer = await (await {ask}).json();
      for (const t of {records}) out.insertAdjacentHTML("beforeend", `<p><b>${{t.name}}</b> <i>${{t.price}}</i></p>`) }}
    more.onclick = load; load()</script>""")


def after(start):
    start = int(start or 0)
    return THINGS[start : start + SIZE], start + SIZE if start + SIZE < len(THINGS) else None


def run_script(script, *arguments, env=None):
    settings = [word for name, value in QUICK.items() for word in ("-s", f"{name}={value}")]
    return run("wndl", "run", script, *arguments, *settings, env=env)


def as_shown(value):
    """A script may read a price as a number."""
    return f"${value:.2f}" if isinstance(value, float) else str(value)


def assert_holds(done, things, keys=("name", "price")):
    """One row for each thing, with a column for each key, whatever the columns are called."""
    assert done.status == 0, done.err
    rows = done.rows
    assert len(rows) == len(things), done.err
    columns = []
    for key in keys:
        wanted = Counter(as_shown(thing[key]) for thing in things)
        fitting = [name for name in rows[0] if Counter(as_shown(row[name]) for row in rows) == wanted]
        assert fitting, (key, rows[0])
        columns.append(fitting[0])
    assert Counter(tuple(as_shown(row[name]) for name in columns) for row in rows) == Counter(
        tuple(as_shown(thing[key]) for key in keys) for thing in things
    )
