"""A plan in words."""

from __future__ import annotations

from collections.abc import Iterator

from wndl_scrapy.plan.fuzzy_match import Matcher
from wndl_scrapy.plan.model import (
    Append,
    Block,
    Compute,
    Cycle,
    Fallback,
    Filter,
    Follow,
    Gather,
    Hop,
    IfNothing,
    Join,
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
    IfNothing.END_TRIP: "this trip adds no row",
}


def signature(plan: Plan) -> str:
    inputs = (v.name + (f' (default "{v.default}")' if v.default is not None else "") for v in plan.inputs)
    return f"inputs: {', '.join(inputs) or 'none'}; columns: {', '.join(plan.columns) or 'none'}"


def plan_lines(plan: Plan) -> list[str]:
    title = "Plan" if plan.session is None else f"Plan of session {plan.session}"
    return [title, f"  {signature(plan)}", *_indented(_steps(plan.steps))]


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
        case Compute():
            yield f"set {shown(step.variable)} to {step.value.written}"
        case Filter():
            yield f"keep the rows where {step.test.written}"
        case _:
            yield from _block(step)


def _follow(step: Follow) -> Iterator[str]:
    yield _hop(step.hop)
    node = step.hop.node
    yield from (f"expect {expected.source}" for expected in node.expects)
    yield from _take(step.hop, step.take)
    if loose := step.loose:
        yield f"keep the records whose {node.passes.names[loose.field]} best matches ${loose.variable}"
    for next_page in step.nexts:
        limit = "" if next_page.max is None else f", at most {next_page.max}"
        yield f"next pages{limit}: {_hop(next_page.hop)}"
        yield from (f"  each time, first {next(_step(before))}" for before in next_page.before)
    if node.total:
        yield f"fail if there are fewer records than {node.total.selector.source} says"
    is_quiet = step.if_nothing is IfNothing.END or step.hop.edge.source is None or not step.hop.node.fields
    if not is_quiet:
        yield f"if there is nothing: {_IF_NOTHING[IfNothing.DROP if step.take.filters else step.if_nothing]}"


def _hop(hop: Hop) -> str:
    edge = hop.edge
    words = [
        edge.method or ("POST" if edge.body else "follow" if edge.url.is_whole else "GET"),
        edge.url.written,
    ]
    if edge.query:
        words.append("with " + ", ".join(f"{param.name}={param.value.written}" for param in edge.query))
    if edge.button:
        words.append(f"by the button {edge.button.written}")
    if edge.headers:
        words.append("with the headers " + ", ".join(header.name for header in edge.headers))
    if counter := edge.counter:
        unit = "record" if counter.counts_records else "page"
        words.append(f"where {counter.name} is {counter.start} + {counter.step} for each {unit} so far")
    words += (f"if {condition.written}" for condition in (hop.condition, edge.condition) if condition)
    words += (
        text for text, is_so in (("in a browser", edge.render), ("(stateful)", hop.is_stateful)) if is_so
    )
    renamed = {name: shown(hop.arguments[name].written) for name in edge.names}
    if given := [f"{name} = {value}" for name, value in renamed.items() if value.lstrip("$") != name]:
        words.append(f"where {', '.join(given)}")
    if hop.login:
        words.append(f"as user {hop.login.user.written}")
    return f"{' '.join(words)} → {edge.dest} (line {edge.place.line})"


def _take(hop: Hop, take: Take) -> Iterator[str]:
    fields = hop.node.passes.names
    if take.binds:
        names = ((fields[n], shown(variable)) for n, variable in take.binds)
        yield "take " + ", ".join(field if field == name else f"{field} as {name}" for field, name in names)
    for n, value in take.filters:
        yield f"keep the records whose {fields[n]} is {value.written}"


def _block(block: Block) -> Iterator[str]:
    match block:
        case Append():
            yield "append the rows of:"
        case Join():
            on = ", ".join(f"{name}{_looseness(block.matchers.get(name))}" for name in block.on)
            keeping = ", keeping unmatched rows" if any(block.keeps) else ""
            yield f"join on {on}{keeping}:" if on else "pair every row of one with every row of the other:"
        case Fallback():
            yield "the first of these that finds something and does not fail:"
        case Gather():
            yield "finish this before going on:"
        case Cycle():
            limit = "" if block.returns is None else f", coming back at most {max(0, block.returns)} times"
            yield f"loop, once for each distinct row{limit}:"
        case Repeat():
            yield "go back to the loop's start" + (", by way of:" if block.branches[0] else "")
    for branch in block.branches:
        lines = _steps(branch)
        if len(block.branches) > 1:
            yield f"- {next(lines, 'the row as it is')}"
        yield from _indented(lines, "  " if len(block.branches) > 1 else "")


def _looseness(matcher: Matcher | None) -> str:
    return (
        ""
        if matcher is None
        else f" (at least {matcher.threshold} alike)"
        if matcher.threshold
        else " (normalised)"
    )
