"""A slow, literal reading of docs/rows.md. It shares no code with the engine, and reads no HTML or XML.

A row maps a name to a cell: its value, and the record that gave it. Equal rows merge only at the very end,
or at the end of their Nest. Pages are read one at a time, which gives a nested list its order.
"""

from collections import Counter
from itertools import product

from tests.engine.worlds import (
    COLUMNS,
    Dependent,
    EpisodeSpec,
    Independent,
    LoopSpec,
    NestSpec,
    RequestSpec,
    is_link,
    is_list,
)

NULL = (None, None)


def frozen(value):
    """Cells are hashed, so a list of objects is held as tuples."""
    if not isinstance(value, list):
        return value
    return tuple(tuple((name, frozen(member)) for name, member in each.items()) for each in value)


def thawed(value):
    if not isinstance(value, tuple):
        return value
    return [{name: thawed(member) for name, member in each} for each in value]


class Reader:
    def __init__(self, world):
        self.world = world
        # How often a row has waited for a page that failed.
        self.failures = 0

    def nest(self, name, find_rows, members, is_required=False):
        """The one cell that a Nest adds to its parent, or nothing if the parent goes no further."""
        before = self.failures
        objects = distinct_rows(find_rows(), members)
        if self.failures > before or (is_required and not objects):
            return []
        return [{name: (frozen(list(objects.values())), ("objects", *objects))}]

    def records(self, node, path):
        """None if the page failed."""
        page = self.world.pages[path]
        if isinstance(page, int):
            return [] if page == 404 else None
        tables = [
            [
                {name: (frozen(value), (path, name, n)) for name, value in record.items()}
                for n, record in enumerate(records)
                if any(record.values())
            ]
            for records in page
        ]
        if tables and not any(tables):
            return []
        padded = (
            table or [{name: ((), None) if is_list(name) else NULL for name in rule}]
            for table, rule in zip(tables, node.rules, strict=True)
        )
        return [{name: cell for part in parts for name, cell in part.items()} for parts in product(*padded)]

    def chain(self, edge, path, next_edges):
        """The records of a page and its next pages, and whether any page failed."""
        node = self.world.nodes[edge.dest]
        if edge.link is None and self.world.pages[path] == 404:
            self.failures += 1
            return [], True
        feeding = {next_edge.link for next_edge in next_edges}
        content = [name for name in node.fields if name not in self.next_links]
        paths, earlier, followed, pages, failed = [path], [], Counter(), [], False
        read, lists = [], []
        for path in paths:
            records = self.records(node, path)
            failed |= records is None
            if not records:
                continue
            # Joining a pager repeats each record, but is no more data.
            entries = list(dict.fromkeys(tuple(r[n] for n in content) for r in records))
            has_content = not content or any(source for entry in entries for _, source in entry)
            if next_edges and has_content:
                read.append(entries)
                kept = [n for n in node.fields if n not in feeding or len({r[n][0] for r in records}) > 1]
                contents = {n: [value for value, _ in dict.fromkeys(r[n] for r in records)] for n in kept}
                listed = [[value for value, _ in entry] for entry in entries]
                is_copy = (
                    len(listed) > 1 and listed in lists[:1] + lists[-1:] and not all(map(is_link, content))
                )
                if is_copy or (not all(map(is_link, kept)) and contents in earlier):
                    earlier.append(contents)
                    continue
                earlier.append(contents)
                lists.append(listed)
            if has_content or path == paths[0]:
                pages.append(records)
            for record, next_edge in product(records, next_edges):
                link = record[next_edge.link][0]
                if link and link not in paths and followed[next_edge] != next_edge.max:
                    followed[next_edge] += 1
                    paths.append(link)
        self.failures += failed
        return without_repeats(pages, content, read), failed


def without_repeats(pages, content, read):
    """A record that comes again on a later page is given once, if a link that no page has twice identifies it."""
    identities = []
    for n, name in enumerate(content):
        links = [[entry[n][0] for entry in entries if entry[n][0]] for entries in read]
        if is_link(name) and any(links) and all(len(own) == len(set(own)) for own in links):
            identities.append(name)
    found, given = [], []
    for records in pages:
        values = [[record[name][0] for name in content] for record in records]
        for record, own in zip(records, values, strict=True):
            if not (own in given and any(record[name][0] for name in identities)):
                found.append(record)
        given += values
    return found


def table(rows, columns):
    return list(distinct_rows(rows, columns).values())


def distinct_rows(rows, columns):
    distinct = {}
    for row in rows:
        cells = [row.get(name, NULL) for name in columns]
        if any(value for value, _ in cells) or all(source for _, source in cells):
            distinct[(*cells, row.get("branches"))] = {
                n: thawed(cell[0]) for n, cell in zip(columns, cells, strict=True)
            }
    return distinct


class MapOracle(Reader):
    def rows(self):
        edges = [edge for node in self.world.nodes.values() for edge in node.edges]
        self.next_links = {edge.link for edge in edges if edge.source == edge.dest}
        self.opened = []
        columns = self.columns_beyond(self.world.entrance)
        return table(self.leave(self.world.entrance, {}, {}), columns) if columns else []

    def nest_of(self, edge):
        return None if edge in self.opened else edge.nest

    def own_columns(self, name):
        node = self.world.nodes[name]
        return [name for name in node.fields if not is_link(name)] + [e.nest for e in node.edges if e.nest]

    def columns_beyond(self, edges):
        nodes = set().union(*(self.reachable(edge.dest, ()) for edge in edges if not self.nest_of(edge)))
        return sorted({*filter(None, map(self.nest_of, edges))}.union(*map(self.own_columns, nodes)))

    def reachable(self, name, on_path):
        ahead = {edge.dest for edge in self.world.nodes[name].edges if not edge.nest} - {name, *on_path}
        return {name}.union(*(self.reachable(dest, {name, *on_path}) for dest in ahead))

    def follow(self, edge, record):
        """`record` is None where the row never reached the edge's node."""
        path = None if record is None else record[edge.link][0] if edge.link else edge.path
        node = self.world.nodes[edge.dest]
        loops = [loop for loop in node.edges if loop.dest == node.name]
        records, failed = self.chain(edge, path, loops) if path else ([], False)
        useful = [n for n in node.fields if n not in {loop.link for loop in loops}]
        return [r for r in records if not useful or any(r[name][1] for name in useful)], failed

    def leave(self, edges, record, on_path):
        """The join of a record's branches. `on_path` holds the queue of each node on the path here."""
        groups = []
        ways = [self.nest_of(edge) or edge.dest for edge in edges]
        for way, edge in sorted(zip(ways, edges, strict=True), key=lambda pair: ways.index(pair[0])):
            if edge.dest == edge.source:
                continue
            if edge.dest in on_path:
                on_path[edge.dest] += [r for r in self.follow(edge, record)[0] if r not in on_path[edge.dest]]
                continue
            reach = set() if self.nest_of(edge) else self.reachable(edge.dest, on_path)
            shared = set(filter(self.own_columns, reach))
            met = [
                g for g in groups if g[1] & shared or any(way == (self.nest_of(e) or e.dest) for e in g[0])
            ]
            groups = [group for group in groups if group not in met]
            groups.append(
                ([*(e for group in met for e in group[0]), edge], reach.union(*(g[1] for g in met)))
            )
        branches = []
        for members, reach in groups:
            before = self.failures
            if self.nest_of(members[0]):
                branches.append(self.open(members, record, on_path))
            else:
                branches.append(self.append(members, reach, record, on_path))
            if not all(branches[:-1]):
                # No row got as far as these edges, so none waited for their pages.
                self.failures = before
        return [{name: cell for part in parts for name, cell in part.items()} for parts in product(*branches)]

    def open(self, edges, record, on_path):
        name, is_required = edges[0].nest, any(edge.required for edge in edges)
        if record is None:
            return [] if is_required else [{name: NULL}]
        outer, self.opened = self.opened, edges
        found = self.nest(
            name, lambda: self.leave(edges, record, on_path), self.columns_beyond(edges), is_required
        )
        self.opened = outer
        return found

    def append(self, edges, reach, record, on_path):
        rows, is_explained = [], any(edge.required and not edge.nest for edge in edges)
        dests = list(dict.fromkeys(edge.dest for edge in edges))
        for dest in dests:
            results = [self.follow(edge, record) for edge in edges if edge.dest == dest]
            is_explained |= any(records or failed for records, failed in results)
            rows += self.arrive(dest, [found for records, _ in results for found in records], on_path)
        if is_explained:
            return rows
        if len(dests) == 1:
            return self.arrive(dests[0], [None], on_path)
        return [{name: NULL for dest in reach for name in self.own_columns(dest)}]

    def arrive(self, name, queue, on_path):
        node, rows = self.world.nodes[name], []
        for record in queue:
            own = dict.fromkeys(node.fields, NULL) if record is None else record
            rows += [own | below for below in self.leave(node.edges, record, {**on_path, name: queue})]
        return rows


class ProgramOracle(Reader):
    def rows(self, part, columns):
        self.columns, self.opened = columns, []
        self.next_links = {request.next_edge.link for request in requests_of(part) if request.next_edge}
        self.next_links -= {request.sends for request in requests_of(part)}
        return table(self.part(part, [{}], set()), columns) if columns else []

    def part(self, part, rows, bound):
        if isinstance(part, EpisodeSpec):
            return self.steps(
                [LoopSpec(part.steps, None)] if part.is_cycle else part.steps, rows, bound, False
            )
        if isinstance(part, Dependent):
            return self.part(part.second, self.part(part.first, rows, bound), bound)
        before = set(bound)
        bound |= variables_of(part)
        return [result for row in rows for result in self.independent(part, row, before)]

    def independent(self, independent, row, bound):
        alike = {}
        for n, part in enumerate(independent.parts):
            new = variables_of(part) - bound
            own = (
                variables_of(part)
                | {f"at {request.edge.dest}" for request in requests_of(part)}
                | {"branches"}
            )
            rows = [{k: v for k, v in r.items() if k in own} for r in self.part(part, [row], set(bound))]
            alike.setdefault(frozenset(new) & set(COLUMNS) or n, []).append((n, new, rows))
        joined, names = None, set()
        for tables in alike.values():
            new = set().union(*(binds for _, binds, _ in tables))
            rows = [
                r if len(tables) == 1 else tagged(r, (id(independent), n)) for n, _, rs in tables for r in rs
            ]
            joined = rows if joined is None else natural_join(joined, rows, names & new)
            names |= new
        return [row | result for result in joined]

    def steps(self, steps, rows, bound, in_loop):
        for step in steps:
            if isinstance(step, RequestSpec):
                rows = [result for row in rows for result in self.request(step, row, in_loop)]
                bound.update(step.binds.values())
            elif isinstance(step, NestSpec):
                rows = [row | cell for row in rows for cell in self.open(step, row, bound)]
            else:
                rows = self.loop(step, rows, bound)
        return rows

    def open(self, nest, row, bound):
        self.opened.append(nest)
        found = self.nest(nest.name, lambda: self.steps(nest.steps, [row], set(bound), False), nest.members)
        self.opened.pop()
        return found

    def loop(self, loop, entering, bound):
        has_its_columns = not (variables_of(loop) - bound) & set(COLUMNS)
        result, seen, latest = list(entering) if has_its_columns else [], set(), entering
        for _ in range(1000 if loop.max is None else loop.max):
            iteration = {
                frozenset(row.items()): row for row in self.steps(loop.steps, latest, set(bound), True)
            }
            latest = [row for key, row in iteration.items() if key not in seen]
            seen.update(iteration)
            result += latest
            if not latest:
                break
        bound |= variables_of(loop)
        return result

    def request(self, step, row, in_loop):
        edge = step.edge
        path = row.get(step.sends, NULL)[0] if edge.link else edge.path
        is_there = edge.source is None or row.get(f"at {edge.source}")
        loops = [step.next_edge] if step.next_edge else []
        records, failed = self.chain(edge, path, loops) if path and is_there else ([], False)
        results = []
        useful = [n for n in step.binds if n not in self.next_links] if loops else []
        for record in records:
            if useful and not any(record[name][1] for name in useful):
                continue
            result = row | {variable: record[name] for name, variable in step.binds.items()}
            wanted = {n: result.get(v[1:], NULL)[0] if v[0] == "$" else v for n, v in step.filters.items()}
            if all(value and record[name][0] == value for name, value in wanted.items()):
                results.append(result | {f"at {edge.dest}": True})
        holds_a_column = any(row.get(name, NULL)[0] for name in self.columns)
        if self.opened:
            holds_a_column = step is not self.opened[-1].steps[0]
        if results or failed or in_loop or step.filters or edge.required or not holds_a_column:
            return results
        return [row | dict.fromkeys(step.binds.values(), NULL) | {f"at {edge.dest}": False}]


def requests_of(part):
    if isinstance(part, RequestSpec):
        return [part]
    if isinstance(part, Dependent):
        return requests_of(part.first) + requests_of(part.second)
    return [
        request
        for inner in (part.parts if isinstance(part, Independent) else part.steps)
        for request in requests_of(inner)
    ]


def variables_of(part):
    return {variable for request in requests_of(part) for variable in request.binds.values()}


def tagged(row, branch):
    return row | {"branches": row.get("branches", frozenset()) | {branch}}


def natural_join(lefts, rights, on):
    rows = []
    for left, right in product(lefts, rights):
        if all(
            left.get(name, NULL)[0] is not None and left[name][0] == right.get(name, NULL)[0] for name in on
        ):
            both = {name: (left[name][0], (left[name][1], right[name][1])) for name in on}
            branches = left.get("branches", frozenset()) | right.get("branches", frozenset())
            rows.append(right | left | both | {"branches": branches})
    return rows
