"""Random maps, programs and sites for the property tests, as plain data and as script and page text."""

from dataclasses import dataclass, field

from tests.support import scripts as xml

PAGES = 4


@dataclass(eq=False)
class EdgeSpec:
    """An edge. It follows the field `link`, or without one goes to the fixed page `path`."""

    id: str
    source: str | None
    dest: str
    link: str | None = None
    path: str | None = None
    required: bool = False
    max: int | None = None
    nest: str | None = None


@dataclass
class NodeSpec:
    """A node. Each of its rules is a list of field names.

    Those that begin with `to` are links, and those that begin with `all` are named Records.
    """

    name: str
    rules: list = field(default_factory=list)
    edges: list = field(default_factory=list)

    @property
    def fields(self):
        return [name for rule in self.rules for name in rule]


@dataclass
class World:
    entrance: list
    nodes: dict
    # For each path, a status, or the records of each rule.
    pages: dict


def is_link(name):
    return name.startswith("to")


def is_list(name):
    return name.startswith("all")


def is_nest(variable):
    return variable.startswith("nest")


def random_objects(chance, depth=0):
    """The value of named Records: objects with a text, and at the first depth with such a list too."""
    objects = [{"text": chance.choice("xyz")} for _ in range(chance.choice([0, 1, 2]))]
    return objects if depth else [each | {"parts": random_objects(chance, 1)} for each in objects]


def add_nests(chance, world):
    """Marks some of the edges that are no next pages. Two edges of a node may name one list."""
    for edges in world.entrance, *(node.edges for node in world.nodes.values()):
        for edge in edges:
            if edge.source != edge.dest and chance.random() < (0.55 if edge.source else 0.3):
                edge.nest = f"from_{edge.source}{chance.choice('112')}"


def random_world(chance, *, cycles, failures, required, lists=False):
    names = "abcd"[: chance.randint(1, 4)]
    nodes = {name: NodeSpec(name) for name in names}
    edges = []

    def connect(source, dest):
        edge = EdgeSpec(f"e{len(edges)}", source, dest, required=required and chance.random() < 0.15)
        if source is None or (source != dest and chance.random() < 0.1):
            edge.path = f"/{dest}/{chance.randrange(PAGES)}"
        else:
            edge.link = f"to{edge.id}"
        if source == dest and chance.random() < 0.4:
            edge.max = chance.randrange(3)
        edges.append(edge)
        if source:
            nodes[source].edges.append(edge)
        return edge

    connect(None, "a")
    for n, name in enumerate(names):
        if n:
            connect(chance.choice([None, *names[:n], *names[:n]]), name)
        if chance.random() < 0.3:
            connect(chance.choice([None, *names[:n]]), name)
        for _ in range(chance.choice([0, 0, 1, 1, 2])):
            connect(name, name)
    if cycles and len(names) > 1:
        late = chance.randrange(1, len(names))
        connect(names[late], chance.choice(names[:late]))

    for node in nodes.values():
        fields = [f"{node.name}{n}" for n in range(chance.choice([0, 1, 1, 2]))]
        fields += [f"all{node.name}"] if lists and chance.random() < 0.3 else []
        fields += [edge.link for edge in node.edges if edge.link]
        rules = [[], []]
        for name in fields:
            rules[chance.random() < 0.35].append(name)
        node.rules = [rule for rule in rules if rule]

    dests = {edge.link: edge.dest for edge in edges}

    def value(name):
        if is_list(name):
            return random_objects(chance)
        if chance.random() < 0.15:
            return None
        return f"/{dests[name]}/{chance.randrange(PAGES)}" if is_link(name) else chance.choice("xyz")

    def page(node):
        if chance.random() < 0.12:
            return 500 if failures and chance.random() < 0.6 else 404
        counts = [chance.choice([0, 1, 1, 2, 2, 3]) for _ in node.rules]
        return [
            [{n: value(n) for n in rule} for _ in range(k)]
            for rule, k in zip(node.rules, counts, strict=True)
        ]

    pages = {f"/{name}/{n}": page(node) for name, node in nodes.items() for n in range(PAGES)}
    for name in names:
        if chance.random() < 0.2:
            pages[f"/{name}/{PAGES - 1}"] = pages[f"/{name}/0"]
    return World([edge for edge in edges if edge.source is None], nodes, pages)


def html_of_object(name, members):
    parts = "".join(f'<u class="parts">{part["text"]}</u>' for part in members["parts"])
    return f'<p class="{name}"><i>{members["text"]}</i>{parts}</p>'


def site_of(world):
    def cell(name, value):
        if value is None:
            return ""
        if isinstance(value, list):
            return "".join(html_of_object(name, each) for each in value)
        return (
            f'<a class="{name}" href="{value}">go</a>' if is_link(name) else f'<b class="{name}">{value}</b>'
        )

    def html(tables):
        return "".join(
            f'<div class="rule{n}">{"".join(cell(*pair) for pair in record.items())}</div>'
            for n, records in enumerate(tables)
            for record in records
        )

    return {
        path: page if isinstance(page, int) else xml.framed(html(page)) for path, page in world.pages.items()
    }


def field_of(name):
    if is_link(name):
        return xml.link_field(name, f".{name}::attr(href)")
    if not is_list(name):
        return xml.field(name, f".{name}")
    parts = xml.tag("Records", xml.field("text", "u"), Name="parts", CSS=".parts")
    return xml.tag("Records", xml.field("text", "i"), parts, Name=name, CSS=f".{name}")


def script_of(world, program=""):
    def written(edge):
        url = f"${edge.link}" if edge.link else xml.HOST + edge.path
        return xml.edge(
            url,
            edge.dest,
            ID=edge.id,
            Required="true" if edge.required else None,
            Max=edge.max,
            Nest=edge.nest,
        )

    def rule(number, names):
        return xml.rule(xml.each(f".rule{number}", *map(field_of, names)))

    nodes = (
        xml.node(node.name, *(rule(*pair) for pair in enumerate(node.rules)), *map(written, node.edges))
        for node in world.nodes.values()
    )
    return xml.script("".join(map(written, world.entrance)), *nodes, program=program, Stateful="false")


@dataclass
class RequestSpec:
    """A Request, with the next-page Loop after it if there is one."""

    edge: EdgeSpec
    sends: str | None
    binds: dict
    # Fields against a constant or a `$variable`.
    filters: dict
    next_edge: EdgeSpec | None = None


@dataclass
class LoopSpec:
    steps: list
    max: int | None


@dataclass
class NestSpec:
    name: str
    steps: list
    # The columns that get their first value in it.
    members: list


@dataclass
class EpisodeSpec:
    name: str
    steps: list
    is_cycle: bool = False


@dataclass
class Dependent:
    first: object
    second: object


@dataclass
class Independent:
    parts: list


COLUMNS = ("P", "Q", "R")


class ProgramMaker:
    """Variables are COLUMNS, T for a value that is no column, and one for each link field."""

    def __init__(self, chance, world):
        self.chance, self.world = chance, world
        self.episodes = 0
        self.variables = set()

    def part(self, bound, reached, depth=0, may_be_independent=True):
        """`bound` and `reached` are updated."""
        roll = self.chance.random() if depth < 2 else 1
        if roll < 0.3:
            return Dependent(self.part(bound, reached, depth + 1), self.part(bound, reached, depth + 1))
        if roll < 0.55 and may_be_independent:
            copies = [(set(bound), set(reached)) for _ in range(self.chance.choice([2, 2, 3]))]
            parts = [self.part(*copy, depth + 1, False) for copy in copies]
            bound.update(*(copy[0] for copy in copies))
            return Independent(parts)
        self.episodes += 1
        is_cycle = bool(reached) and self.chance.random() < 0.2
        return EpisodeSpec(f"s{self.episodes}", self.steps(bound, reached, is_cycle, 0), is_cycle)

    def steps(self, bound, reached, in_loop, depth):
        steps = []
        for _ in range(self.chance.randint(1, 2 if in_loop else 3)):
            if steps and depth < 2 and self.chance.random() < 0.25:
                body = self.steps(bound, reached, True, depth + 1)
                only = body[0].edge
                # One request back to its own node could be read as next pages.
                if len(body) == 1 and only.source == only.dest:
                    body.append(self.request(bound, reached, True))
                steps.append(LoopSpec(body, self.chance.choice([None, None, 0, 1, 2])))
            else:
                steps.append(self.request(bound, reached, in_loop))
        return steps

    def nested_part(self):
        """An episode of Requests and Nests, and its columns."""
        bound = set()
        part = EpisodeSpec("nested", self.nested_steps(bound, set(), 0))
        return part, [name for name in COLUMNS if name in bound] + sorted(filter(is_nest, bound))

    def nested_steps(self, bound, reached, depth):
        steps = [self.request(bound, reached, False) for _ in range(self.chance.randint(min(depth, 1), 1))]
        for _ in range(self.chance.choice([[1, 1, 2], [0, 0, 1], [0]][depth])):
            inside = set(bound)
            body = self.nested_steps(inside, set(reached), depth + 1)
            name = f"nest{sum(map(is_nest, self.variables))}"
            steps.append(NestSpec(name, body, [v for v in inside - bound if v in COLUMNS or is_nest(v)]))
            bound.add(name)
            self.variables.add(name)
        return steps + [self.request(bound, reached, False) for _ in range(self.chance.randint(0, 1))]

    def request(self, bound, reached, in_loop):
        chance = self.chance
        onward = [
            e
            for name in sorted(reached)
            for e in self.world.nodes[name].edges
            if not e.link or e.link in bound
        ]
        edge = chance.choice(onward if onward and chance.random() < 0.8 else self.world.entrance)
        node, binds, filters = self.world.nodes[edge.dest], {}, {}
        for name in node.fields:
            variable = name if is_link(name) else chance.choice([*COLUMNS, *COLUMNS, "T", None])
            if variable is None:
                filters[name] = "x"
            elif variable in binds.values() or (variable in bound and not in_loop):
                if not is_link(name) and chance.random() < 0.5:
                    filters[name] = f"${variable}"
            else:
                binds[name] = variable
        bound.update(binds.values())
        self.variables.update(binds.values())
        reached.add(edge.dest)
        loops = [e for e in node.edges if e.dest == node.name and e.link in binds]
        return RequestSpec(
            edge, edge.link, binds, filters, chance.choice(loops) if loops and chance.random() < 0.6 else None
        )

    def text(self, part):
        out = [name for name in COLUMNS if name in self.variables] + sorted(filter(is_nest, self.variables))
        others = " ".join(sorted(self.variables - set(out)))
        return xml.program(*_episodes(part, ())[0], Out=" ".join(out), Tmp=f"unused {others}")


def _episodes(part, after):
    """The episodes' text, and the names of those that come last."""
    if isinstance(part, EpisodeSpec):
        needs = (*after, part.name) if part.is_cycle else after
        return [xml.episode(part.name, *map(_step, part.steps), after=needs)], (part.name,)
    if isinstance(part, Dependent):
        first, middle = _episodes(part.first, after)
        second, last = _episodes(part.second, middle)
        return first + second, last
    written = [_episodes(inner, after) for inner in part.parts]
    return [text for texts, _ in written for text in texts], tuple(
        name for _, last in written for name in last
    )


def _step(step):
    if isinstance(step, NestSpec):
        return xml.tag("Nest", *map(_step, step.steps), Name=step.name)
    if isinstance(step, LoopSpec):
        return xml.loop(*map(_step, step.steps), Max=1000 if step.max is None else step.max)
    takes = {name: f"${variable}" for name, variable in step.binds.items()} | step.filters
    text = xml.request(step.edge.id, {step.sends: f"${step.sends}"} if step.sends else None, **takes)
    return text + (xml.loop(xml.request(step.next_edge.id)) if step.next_edge else "")
