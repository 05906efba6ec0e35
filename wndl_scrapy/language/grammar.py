"""Every element and attribute of the language. The reader and the XML Schema are both made from this."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto


class AttributeRole(Enum):
    """What an attribute of a `<Field>` or a like element does, for the tools that rewrite rules."""

    # It is a selector: it says where the value is.
    SELECTS = auto()
    # It belongs to the selector beside it, and is replaced with that selector.
    REFINES = auto()
    # It says what to make of the selected value, and stays when the selector is replaced.
    CONVERTS = auto()


@dataclass(frozen=True, slots=True)
class AttributeType:
    """What an attribute may hold. `pattern` suits both Python and XML Schema."""

    description: str = "text"
    pattern: str | None = None
    choices: tuple[str, ...] = ()
    role: AttributeRole | None = None


def one_of(*choices: str) -> AttributeType:
    return AttributeType(f"{', '.join(choices[:-1])} or {choices[-1]}", choices=choices)


def selecting(kind: AttributeType) -> AttributeType:
    return replace(kind, role=AttributeRole.SELECTS)


def refining(kind: AttributeType) -> AttributeType:
    return replace(kind, role=AttributeRole.REFINES)


def converting(kind: AttributeType) -> AttributeType:
    return replace(kind, role=AttributeRole.CONVERTS)


TEXT = AttributeType()
NAME = AttributeType("a name", r"\S(.*\S)?")
COUNT = AttributeType("a whole number, 0 or more", "[0-9]{1,9}")
SECONDS = AttributeType(
    "a number of seconds above 0, such as 30 or 2.5", r"0*[1-9][0-9]{0,8}(\.[0-9]+)?|0*\.0*[1-9][0-9]*"
)
HEADER_NAME = AttributeType("a header's name, such as X-Api-Key", "[A-Za-z0-9_.-]+")
SHARE = AttributeType("a number above 0 and up to 1, such as 0.85", r"0?\.[0-9]*[1-9][0-9]*|1(\.0*)?")
FLAG = one_of("true", "false")
TAG_FILTER = one_of("NoTag", "KeepLink", "KeepAll")
FIELD_TYPE = one_of("Data", "Edge")


@dataclass(frozen=True, slots=True)
class ElementType:
    summary: str
    required: Mapping[str, AttributeType] = field(default_factory=dict)
    optional: Mapping[str, AttributeType] = field(default_factory=dict)
    # Child names, counted as in a DTD: `Map`, `Program?`, `Node+`, `Input*`.
    children: str = ""
    has_text: bool = False

    @property
    def attributes(self) -> dict[str, AttributeType]:
        return {**self.required, **self.optional}

    @property
    def counts(self) -> dict[str, tuple[int, int | None]]:
        """The least and the most of each child."""
        marks: dict[str, tuple[int, int | None]] = {"?": (0, 1), "+": (1, None), "*": (0, None)}
        return {word.rstrip("?+*"): marks.get(word[-1], (1, 1)) for word in self.children.split()}


_SELECTOR = {
    "CSS": selecting(TEXT),
    "XPath": selecting(TEXT),
    "Item": selecting(NAME),
    "JSON": selecting(TEXT),
    "After": refining(TEXT),
}
_VALUE = {
    **_SELECTOR,
    "Header": selecting(HEADER_NAME),
    "Regex": TEXT,
    "Decimal": converting(AttributeType("a point or a comma", choices=(".", ","))),
}
_STEPS = "Request* Loop* Set* Where* Try* Nest*"

ROOTS = ("WNDL", "ExtractRule")
GRAMMAR: dict[str, ElementType] = {
    "WNDL": ElementType(
        "A script.", {}, {"Name": TEXT, "Version": TEXT, "Inputs": NAME}, "Input* Key* Map Program?"
    ),
    "Key": ElementType("A column that tells one row from another between runs.", {"Column": NAME}),
    "Input": ElementType(
        "A value that the user gives.",
        {"Name": NAME},
        {"Type": one_of("In", "InOut"), "Default": TEXT, "Proxy": FLAG},
    ),
    "Map": ElementType(
        "The kinds of page and the ways between them.", optional={"Stateful": FLAG}, children="Entrance Node+"
    ),
    "Entrance": ElementType("The edges that start from no page.", children="Edge+"),
    "Node": ElementType(
        "A kind of page.",
        {"Name": NAME},
        {"Charset": NAME},
        "Schema? ExtractRule* Expect* Total? Set* Where* Edge*",
    ),
    "Schema": ElementType("A node's fields, in order.", children="Attr+"),
    "Attr": ElementType(
        "One field of a node.", {"Name": NAME}, {"TagFilter": TAG_FILTER, "Type": FIELD_TYPE}
    ),
    "ExtractRule": ElementType(
        "How to take records from a page.",
        {},
        {"File": NAME, "Within": NAME},
        "Within* Records* Field* Empty*",
        has_text=True,
    ),
    "Within": ElementType(
        "Picks a value that is itself a document, for the selectors to read.", {}, _SELECTOR
    ),
    "Records": ElementType(
        "Picks a page's records, or with a Name the objects of one column.",
        {},
        {"Name": NAME, **_SELECTOR, "Optional": FLAG},
        "Within* Field* Records*",
    ),
    "Field": ElementType(
        "Picks one value.",
        {"Name": NAME},
        {
            **_VALUE,
            "Column": selecting(NAME),
            "Page": selecting(AttributeType("URL", choices=("URL",))),
            "Rel": refining(NAME),
            "Type": FIELD_TYPE,
            "TagFilter": converting(TAG_FILTER),
            "Many": FLAG,
            "Optional": FLAG,
            "As": converting(one_of("Number", "Date", "File")),
            "Format": converting(TEXT),
            "Century": converting(AttributeType("a year, such as 1950", "[1-9][0-9]{3}")),
        },
        "Within*",
    ),
    "Empty": ElementType("Matches a page that rightly has no record.", {}, _SELECTOR),
    "Expect": ElementType("Matches every good page of a node; any other is a failure.", {}, _SELECTOR),
    "Total": ElementType("The number of records that the site says there are.", {}, _VALUE),
    "Set": ElementType(
        "Gives a name a value.", {"Name": NAME}, {"Value": TEXT, "Expr": TEXT, "Type": FIELD_TYPE}
    ),
    "Where": ElementType("Keeps the rows for which a test is true.", {"Test": TEXT}),
    "Edge": ElementType(
        "A way to a page: an address, a link or a form.",
        {"URL": TEXT, "Dest": NAME},
        {
            "ID": NAME,
            "Type": one_of("Static", "Dynamic"),
            "Base": TEXT,
            "Method": one_of("Get", "Post"),
            "Charset": NAME,
            "Required": FLAG,
            "Max": COUNT,
            "If": TEXT,
            "Else": FLAG,
            "Sitemap": TEXT,
            "Nest": NAME,
        },
        "EdgeInput? Query? Header* Body? Counter? Render? Timeout?",
    ),
    "EdgeInput": ElementType("The values that a Request hands to the edge.", children="EdgeParam+"),
    "EdgeParam": ElementType("One value that the edge takes.", {"Name": NAME}),
    "Query": ElementType("What to fill in or send.", children="QueryParam+"),
    "QueryParam": ElementType(
        "One control or parameter, or with no Value a button to click.", {"FormInput": TEXT}, {"Value": TEXT}
    ),
    "Header": ElementType(
        "A request header, for the edge's own origin only.", {"Name": HEADER_NAME, "Value": TEXT}
    ),
    "Body": ElementType("A request body.", {}, {"Type": one_of("JSON", "Text")}, has_text=True),
    "Counter": ElementType(
        "The number or the offset of the next page.",
        {"Name": NAME},
        {"Counts": one_of("Pages", "Records"), "From": COUNT, "Step": COUNT},
    ),
    "Render": ElementType(
        "Loads the page in a browser.", {}, {"WaitFor": NAME, "Click": NAME, "Scroll": FLAG, "Max": COUNT}
    ),
    "Timeout": ElementType(
        "How long to wait and how often to try again.", {}, {"Wait": SECONDS, "Retry": COUNT}
    ),
    "Program": ElementType("The ways to walk the map.", children="Session+"),
    "Session": ElementType("One table, and how to collect it.", {"Name": NAME}, {}, "VarDeclr Key* Access"),
    "VarDeclr": ElementType("A session's variables.", children="SessionVar+"),
    "SessionVar": ElementType(
        "A variable, or with Value a constant.",
        {"Name": NAME},
        {
            "Type": one_of("In", "Out", "InOut", "Tmp"),
            "Label": NAME,
            "Value": TEXT,
            "Default": TEXT,
            "Proxy": FLAG,
        },
    ),
    "Access": ElementType(
        "A session's episodes.",
        {},
        {"Combine": one_of("Union", "Join"), "Keep": one_of("Matched", "First", "All")},
        "Match* Episode+",
    ),
    "Match": ElementType(
        "How loosely a variable's values may agree in a join.",
        {"Name": NAME},
        {"By": one_of("Normalised", "Fuzzy"), "Threshold": SHARE, "Aliases": NAME},
        "Alias*",
    ),
    "Alias": ElementType("Another name for one thing.", {"Name": NAME, "Means": NAME}),
    "Episode": ElementType(
        "A path through the map.",
        {"Name": NAME},
        {"User": TEXT, "Passwd": TEXT, "Stateful": FLAG},
        f"Dependency* {_STEPS}",
    ),
    "Dependency": ElementType("The episodes whose rows this one continues.", children="DependOn+"),
    "DependOn": ElementType("One prerequisite episode.", {"Name": NAME}),
    "Request": ElementType("Follows one edge.", {"Edge": NAME}, {"Required": FLAG, "If": TEXT}, "VarBind*"),
    "VarBind": ElementType(
        "Ties an edge's input or a node's field to a value.",
        {"Name": NAME, "Value": TEXT},
        {"Type": one_of("Edge", "Node")},
    ),
    "Try": ElementType("Steps to fall back from, if they fail or find nothing.", children=f"{_STEPS} Else+"),
    "Else": ElementType("The steps to fall back to.", children=_STEPS),
    "Nest": ElementType(
        "Makes one list of the rows that its steps give.", {"Name": NAME}, {"Required": FLAG}, _STEPS
    ),
    "Loop": ElementType("Repeats its steps until they find nothing new.", {}, {"Max": COUNT}, _STEPS),
}


def _field_attributes(*roles: AttributeRole) -> tuple[str, ...]:
    return tuple(name for name, kind in GRAMMAR["Field"].attributes.items() if kind.role in roles)


# CSS, XPath and Item come first, since JSON and Column can be combined with them.
SELECTOR_KINDS = _field_attributes(AttributeRole.SELECTS)
SELECTING_ATTRIBUTES = _field_attributes(AttributeRole.SELECTS, AttributeRole.REFINES)
CONVERTING_ATTRIBUTES = _field_attributes(AttributeRole.CONVERTS)
