"""Builders for the scripts and pages of the tests."""

from xml.sax.saxutils import quoteattr

HOST = "http://shop.test"


def tag(element, /, *children, **attributes):
    written = "".join(
        f" {key}={quoteattr(str(value))}" for key, value in attributes.items() if value is not None
    )
    return f"<{element}{written}>{''.join(children)}</{element}>"


def script(entrance, *nodes, inputs="", program="", **map_attributes):
    """The entrance is on line 2, and each node on a line of its own after it."""
    body = "\n".join(["", tag("Entrance", entrance), *nodes, ""])
    return tag("WNDL", inputs, tag("Map", body, **map_attributes), program, Name="test")


def node(name, *children, **attributes):
    return tag("Node", *children, Name=name, **attributes)


def edge(url, dest, *children, **attributes):
    return tag("Edge", *children, URL=url, Dest=dest, **attributes)


def start(path, dest, *children, **attributes):
    return edge(HOST + path, dest, *children, **attributes)


def query(**params):
    return tag("Query", *(tag("QueryParam", FormInput=name, Value=value) for name, value in params.items()))


def rule(*children, **attributes):
    return tag("ExtractRule", *children, **attributes)


def each(css, *fields):
    return tag("Records", *fields, CSS=css)


def field(name, css=None, **attributes):
    return tag("Field", Name=name, **{"CSS": css, **attributes})


def link_field(name, css):
    return field(name, css, Type="Edge")


def request(edge_id, send=None, required=None, **take):
    sends = (tag("VarBind", Name=name, Type="Edge", Value=value) for name, value in (send or {}).items())
    takes = (tag("VarBind", Name=name, Value=value) for name, value in take.items())
    return tag("Request", *sends, *takes, Edge=edge_id, Required=required)


def loop(*steps, **attributes):
    return tag("Loop", *steps, **attributes)


def episode(name, *steps, after=(), **attributes):
    needs = tag("Dependency", *(tag("DependOn", Name=other) for other in after)) if after else ""
    return tag("Episode", needs, *steps, Name=name, **attributes)


def session(*episodes, name="main", combine=None, more="", **types):
    """For example `session(episode(…), Out="title price", Tmp="url")`."""
    variables = (tag("SessionVar", Name=v, Type=kind) for kind, names in types.items() for v in names.split())
    return tag(
        "Session", tag("VarDeclr", *variables, more), tag("Access", *episodes, Combine=combine), Name=name
    )


def program(*episodes, **options):
    return tag("Program", session(*episodes, **options))


def listing(titles, more=None):
    """Each title links to /book/<title>."""
    books = "".join(f'<li><h3>{title}</h3><a href="/book/{title}">see</a></li>' for title in titles)
    return f"<!DOCTYPE html><ul>{books}</ul>" + (f'<a rel="next" href="{more}">more</a>' if more else "")


def framed(content, head="", foot=""):
    """A page in a site's template."""
    return (
        f"<!DOCTYPE html><html><head><meta charset=utf-8><title>Shop</title></head><body><header class=top>"
        f"<em class=logo>Shop</em><nav class=menu><span class=tab>Books</span></nav>{head}</header>"
        f"<div class=page><aside class=side><h5>Hours</h5><time>Nine to six</time></aside><main>{content}</main></div>"
        f"<footer class=foot><small>All prices include tax.</small>{foot}</footer></body></html>"
    )


def grid(*rows):
    return "<table>" + "".join("<tr>" + "".join(f"<td>{cell}" for cell in row) for row in rows) + "</table>"


def columns(*names):
    return rule(each("tr", *(field(name, f"td:nth-child({n})") for n, name in enumerate(names, 1))))


def titled(titles):
    return [{"title": title} for title in titles]


def priced(titles):
    return [{"title": title, "price": f"{title}$"} for title in titles]


def book_pages(titles):
    return {f"/book/{title}": f"<p>{title}$</p>" for title in titles}


LIST_RULE = rule(each("li", field("title", "h3"), link_field("url", "a")), link_field("next", "[rel=next]"))
LIST = node("list", LIST_RULE, edge("$next", "list"))
BOOK = node("book", rule(field("price", "p")))
TITLES = script(start("/", "list"), LIST)


def prices(*children, **attributes):
    """The list and its books. The arguments go to the edge between them."""
    edges = edge("$url", "book", *children, **attributes), edge("$next", "list")
    return script(start("/", "list"), node("list", LIST_RULE, *edges), BOOK)


PRICES = prices()
