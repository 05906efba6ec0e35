"""Reading a script's inputs and sessions."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from io import BytesIO

from wndl_scrapy.diagnostics import Diagnostics, Place, choose_from
from wndl_scrapy.errors import InputError
from wndl_scrapy.language.markup import Tag
from wndl_scrapy.language.model import (
    Binding,
    Episode,
    Loop,
    Match,
    NestedSteps,
    Request,
    Session,
    Step,
    Try,
    Variable,
)
from wndl_scrapy.language.read.common import by_name, computation, expression, template
from wndl_scrapy.language.rows_file import Entry, RowsFile
from wndl_scrapy.language.source import Source

# `-a script=…` and the like cannot be inputs as well.
SPIDER_ARGUMENTS = frozenset({"script", "session", "inputs", "seen", "_job"})
_ALIAS_HEADINGS = {"name", "means"}
_USUAL_THRESHOLD = 0.85


def read_inputs(root: Tag, diagnostics: Diagnostics) -> dict[str, Variable]:
    tags = by_name(root.all("Input"), diagnostics)
    inputs = {name: _read_variable(tag, name, "In", diagnostics) for name, tag in tags.items()}
    if not root.all("Program"):
        _check_proxies(inputs.values(), diagnostics)
    return inputs


def _check_proxies(variables: Iterable[Variable], diagnostics: Diagnostics) -> None:
    proxies = [variable for variable in variables if variable.names_proxy]
    for variable in proxies:
        if not variable.is_input:
            remedy = 'remove Proxy, or make it Type="In" with no Value'
            diagnostics.add(variable.place, f"{variable.name} names a proxy but is no input", remedy)
        elif variable is not proxies[0]:
            what = f"both {proxies[0].name} and {variable.name} name the row's proxy"
            diagnostics.add(variable.place, what, "remove Proxy from one of the two")


def read_keys(tag: Tag, diagnostics: Diagnostics) -> dict[str, Place]:
    return {column: key.place for column, key in by_name(tag.all("Key"), diagnostics, "Column").items()}


def read_sessions(
    root: Tag, source: Source, inputs: Mapping[str, Variable], diagnostics: Diagnostics
) -> dict[str, Session]:
    tags = by_name(root.all("Program", "Session"), diagnostics)
    return {name: _read_session(tag, name, source, inputs, diagnostics) for name, tag in tags.items()}


def _read_session(
    tag: Tag, name: str, source: Source, inputs: Mapping[str, Variable], diagnostics: Diagnostics
) -> Session:
    variables = dict(inputs)
    for variable, declaration in by_name(tag.all("VarDeclr", "SessionVar"), diagnostics).items():
        if variable in inputs:
            what = f"{variable} is already an <Input>, on line {inputs[variable].place.line}"
            diagnostics.add(declaration.place, what, "remove one of the two")
        variables[variable] = _read_variable(declaration, variable, "Out", diagnostics)
    _check_proxies(variables.values(), diagnostics)
    access = tag.first("Access")
    tags = by_name(tag.all("Access", "Episode"), diagnostics)
    episodes = tuple(_read_episode(episode, key, tags, diagnostics) for key, episode in tags.items())
    combine, keep = (access.get("Combine"), access.get("Keep")) if access else (None, None)
    matches = {
        variable: _read_match(match, source, diagnostics)
        for variable, match in by_name(tag.all("Access", "Match"), diagnostics).items()
    }
    keep = None if keep == "Matched" else keep
    return Session(name, tag.place, variables, episodes, combine, keep, matches, read_keys(tag, diagnostics))


def _read_match(tag: Tag, source: Source, diagnostics: Diagnostics) -> Match:
    threshold = tag.get("Threshold")
    is_fuzzy = tag.get("By") == "Fuzzy" or (threshold and not tag.get("By"))
    if threshold and not is_fuzzy:
        diagnostics.add(
            tag.at("Threshold"), 'Threshold has no effect without By="Fuzzy"', "write that, or remove it"
        )
    aliases = {
        name: alias.get("Means") or "" for name, alias in by_name(tag.all("Alias"), diagnostics).items()
    }
    aliases |= _read_alias_file(tag, source, diagnostics)
    return Match(tag.place, float(threshold or _USUAL_THRESHOLD) if is_fuzzy else None, aliases)


def _read_alias_file(tag: Tag, source: Source, diagnostics: Diagnostics) -> dict[str, str]:
    name = tag.get("Aliases")
    file = source.beside(name, tag.at("Aliases"), diagnostics) if name else None
    if file is None:
        return {}
    try:
        rows = RowsFile(file.name, BytesIO(file.text.encode()))
        return dict(map(_alias, rows.entries(lambda heading: heading.lower() in _ALIAS_HEADINGS)))
    except InputError as error:
        diagnostics.add(tag.at("Aliases"), str(error), "give the file the headings name and means")
        return {}


def _alias(entry: Entry) -> tuple[str, str]:
    where, pairs = entry
    row = {heading.lower(): str(value) for heading, value in pairs if value}
    if row.keys() != _ALIAS_HEADINGS:
        raise InputError(f"{where}: a row needs a name and what it means")
    return row["name"], row["means"]


def _read_variable(tag: Tag, name: str, usual_type: str, diagnostics: Diagnostics) -> Variable:
    kind, constant, default = tag.get("Type") or usual_type, tag.get("Value"), tag.get("Default")
    is_input = kind in ("In", "InOut") and constant is None
    if default is not None and not is_input:
        remedy = 'remove Default, or make it Type="In" with no Value'
        diagnostics.add(tag.at("Default"), f"{name} has a Default but is no input", remedy)
    if is_input and {name, tag.get("Label") or name} <= SPIDER_ARGUMENTS:
        diagnostics.add(tag.place, f"{name} is an argument of the spider itself", "rename the input")
    if constant is not None:
        value = template(tag, "Value", diagnostics)
        if value.names:
            diagnostics.add(value.place, f"the constant {name} holds a reference", "write $ as $$")
        constant = value.texts[0]
    return Variable(
        name,
        tag.place,
        is_input,
        kind in ("Out", "InOut"),
        tag.get("Label"),
        constant,
        default,
        tag.flag("Proxy"),
    )


def _read_episode(tag: Tag, name: str, episodes: Collection[str], diagnostics: Diagnostics) -> Episode:
    after = []
    for other, need in by_name(tag.all("Dependency", "DependOn"), diagnostics).items():
        if other in episodes:
            after.append(other)
        else:
            diagnostics.add(
                need.place, f"there is no episode {other}", choose_from(other, episodes, "add it")
            )
    login = None
    if tag.get("User") is not None and tag.get("Passwd") is not None:
        login = template(tag, "User", diagnostics), template(tag, "Passwd", diagnostics)
    elif {"User", "Passwd"} & tag.attributes.keys():
        diagnostics.add(tag.place, "User and Passwd go together", "add the one that is missing")
    return Episode(
        name, tag.place, tuple(after), _read_steps(tag, diagnostics), login, tag.stated("Stateful")
    )


def _read_steps(parent: Tag, diagnostics: Diagnostics) -> tuple[Step, ...]:
    steps: list[Step] = []
    for tag in parent.children:
        if tag.name == "Loop":
            steps.append(Loop(tag.place, _read_steps(tag, diagnostics), tag.count("Max")))
        elif tag.name == "Try":
            branches = tuple(_read_steps(branch, diagnostics) for branch in (tag, *tag.all("Else")))
            steps.append(Try(tag.place, branches))
        elif tag.name == "Nest" and (name := tag.get("Name")):
            steps.append(NestedSteps(tag.place, name, _read_steps(tag, diagnostics), tag.flag("Required")))
        elif computed := computation(tag, diagnostics):
            steps.append(computed)
        elif tag.name == "Request" and (edge := tag.get("Edge")):
            steps.append(_read_request(tag, edge, diagnostics))
    return tuple(steps)


def _read_request(tag: Tag, edge: str, diagnostics: Diagnostics) -> Request:
    def bindings(tags: Iterable[Tag]) -> tuple[Binding, ...]:
        return tuple(Binding(t.attributes["Name"], template(t, "Value", diagnostics), t.place) for t in tags)

    whole = [bind for bind in tag.all("VarBind") if {"Name", "Value"} <= bind.attributes.keys()]
    sends = by_name((bind for bind in whole if bind.get("Type") == "Edge"), diagnostics).values()
    takes = (bind for bind in whole if bind.get("Type") != "Edge")
    return Request(
        tag.place,
        edge,
        bindings(sends),
        bindings(takes),
        tag.flag("Required"),
        expression(tag, "If", diagnostics),
    )
