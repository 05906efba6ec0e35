"""A plan in words, for `wndl explain`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from wndl_scrapy.language.model import Edge, Variable
from wndl_scrapy.plan.fuzzy_match import Matcher
from wndl_scrapy.plan.model import (
    Append,
    Block,
    Compute,
    Cycle,
    Download,
    Fallback,
    Filter,
    Follow,
    Gather,
    Hop,
    IfNothing,
    Join,
    Nest,
    NextPageLoop,
    Plan,
    Repeat,
    Step,
    Steps,
    Take,
    shown,
)

_IF_NOTHING = {
    IfNothing.KEEP: "nulls",
    IfNothing.KEEP_IF_IT_HOLDS_A_COLUMN: "nulls, or no row if it has no column yet",
    IfNothing.DROP: "the row is dropped",
    IfNothing.END_ITERATION: "this iteration adds no row",
    IfNothing.END_OBJECT: "no object",
}


def signature(plan: Plan) -> str:
    inputs = ", ".join(map(_input, plan.inputs))
    return f"inputs: {inputs or 'none'}; columns: {', '.join(plan.columns) or 'none'}"


def plan_lines(plan: Plan) -> list[str]:
    title = "Plan" if plan.session is None else f"Plan of session {plan.session}"
    return [title, f"  {signature(plan)}", *_indented(_steps(plan.steps))]


def _input(variable: Variable) -> str:
    return variable.name if variable.default is None else f'{variable.name} (default "{variable.default}")'


def _indented(lines: Iterator[str], by: str = "  ") -> Iterator[str]:
    return (by + line for line in lines)


def _steps(steps: Steps) -> Iterator[str]:
    for number, step in enumerate(steps, 1):
        lines = _step(step)
        yield f"{number}. {next(lines)}"
        yield from _indented(lines, "   ")


def _step(step: Step) -> Iterator[str]:
    match step:
        case Follow():
            yield from _follow(step)
        case Download():
            yield f"download the files of {', '.join(map(shown, step.fields))}"
        case Compute():
            yield f"set {shown(step.variable)} to {step.value.written}"
        case Filter():
            yield f"keep the rows where {step.test.written}"
        case _:
            yield from _block(step)


def _follow(step: Follow) -> Iterator[str]:
    yield _hop(step.first_hop)
    if pattern := step.first_hop.edge.sitemap:
        manner = " ".join(_manner_phrases(replace(step.hop, login=None)))
        yield (
            f"GET each listed address that matches {pattern.pattern} {manner}".rstrip()
            + f" → {step.hop.node.name}"
        )
    node = step.hop.node
    yield from (f"expect {expected.source}" for expected in node.expects)
    yield from _take(step.hop, step.take)
    if loose := step.loose:
        yield f"keep the records whose {node.rule_set.names[loose.field]} best matches ${loose.variable}"
    for loop in step.next_page_loops:
        yield from _next_pages(loop)
    if node.total:
        yield f"fail if there are fewer records than {node.total.selector.source} says"
    if step.if_nothing is not IfNothing.END and step.hop.edge.source is not None and node.fields:
        if_nothing = IfNothing.DROP if step.take.filters else step.if_nothing
        yield f"if there is nothing: {_IF_NOTHING[if_nothing]}"


def _next_pages(loop: NextPageLoop) -> Iterator[str]:
    limit = "" if loop.max is None else f", at most {loop.max}"
    yield f"next pages{limit}: {_hop(loop.hop)}"
    for step in loop.before:
        yield f"  each time, first {next(_step(step))}"


def _hop(hop: Hop) -> str:
    phrases = [*_request_phrases(hop.edge), *_manner_phrases(hop)]
    return f"{' '.join(phrases)} → {hop.edge.dest} (line {hop.edge.place.line})"


def _method(edge: Edge) -> str:
    if edge.method:
        return edge.method
    if edge.body:
        return "POST"
    # The value may be a form, which has a method of its own.
    return "follow" if edge.url.is_whole else "GET"


def _request_phrases(edge: Edge) -> Iterator[str]:
    yield f"{_method(edge)} {edge.url.written}"
    if edge.query:
        yield "with " + ", ".join(f"{param.name}={param.value.written}" for param in edge.query)
    if edge.button:
        yield f"by the button {edge.button.written}"
    if edge.headers:
        yield "with the headers " + ", ".join(header.name for header in edge.headers)
    if counter := edge.counter:
        unit = "record" if counter.counts_records else "page"
        yield f"where {counter.name} is {counter.start} + {counter.step} for each {unit} so far"


def _manner_phrases(hop: Hop) -> Iterator[str]:
    for condition in hop.condition, hop.edge.condition:
        if condition:
            yield f"if {condition.written}"
    if hop.edge.render:
        yield "in a browser"
    if hop.is_stateful:
        yield "(stateful)"
    if arguments := ", ".join(_notable_arguments(hop)):
        yield f"where {arguments}"
    if hop.login:
        yield f"as user {hop.login.user.written}"


def _notable_arguments(hop: Hop) -> Iterator[str]:
    """Those that are not simply the variable of the same name."""
    for name in filter(shown, hop.edge.names):
        value = shown(hop.arguments[name].written)
        if value.lstrip("$") not in ("", name):
            yield f"{name} = {value}"


def _take(hop: Hop, take: Take) -> Iterator[str]:
    fields = hop.node.rule_set.names
    if take.binds:
        names = ((fields[n], shown(variable)) for n, variable in take.binds)
        yield "take " + ", ".join(field if field == name else f"{field} as {name}" for field, name in names)
    for n, value in take.filters:
        yield f"keep the records whose {fields[n]} is {value.written}"


def _block(block: Block) -> Iterator[str]:
    yield _block_heading(block)
    if len(block.branches) == 1:
        yield from _steps(block.branches[0])
        return
    for branch in block.branches:
        lines = _steps(branch)
        yield f"- {next(lines, 'the row as it is')}"
        yield from _indented(lines)


def _block_heading(block: Block) -> str:
    match block:
        case Append():
            return "append the rows of:"
        case Join():
            return _join_heading(block)
        case Fallback():
            return "the first of these that finds something and does not fail:"
        case Gather():
            return "finish this before going on:"
        case Nest():
            return _nest_heading(block)
        case Cycle():
            limit = "" if block.returns is None else f", coming back at most {max(0, block.returns)} times"
            return f"loop, once for each distinct row{limit}:"
        case Repeat():
            return "go back to the loop's start" + (", by way of:" if block.branches[0] else "")


def _nest_heading(nest: Nest) -> str:
    required = ", and drop the row if it is empty" if nest.is_required else ""
    return f"make {shown(nest.variable)} a list of [{', '.join(nest.members)}]{required}, from:"


def _join_heading(join: Join) -> str:
    if not join.on:
        return "pair every row of one with every row of the other:"
    on = ", ".join(name + _looseness(join.matchers.get(name)) for name in join.on)
    keeping = ", keeping unmatched rows" if any(join.keeps) else ""
    return f"join on {on}{keeping}:"


def _looseness(matcher: Matcher | None) -> str:
    if matcher is None:
        return ""
    return f" (at least {matcher.threshold} alike)" if matcher.threshold else " (normalised)"
