"""The input rows of a run, from arguments, a file and the environment."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from wndl_scrapy.diagnostics import choose_from, closest
from wndl_scrapy.engine.request_builder import RequestBuilder
from wndl_scrapy.errors import InputError
from wndl_scrapy.language.model import Variable
from wndl_scrapy.language.rows_file import Entry, RowsFile
from wndl_scrapy.plan.model import Plan, hops

ENVIRONMENT_PREFIX = "WNDL_INPUT_"
_LISTED_PROBLEMS = 20
_LONGEST_NAME = 80


class Inputs:
    """Every row is checked when this is made, and read again, lazily, each time it is iterated."""

    def __init__(
        self,
        plan: Plan,
        arguments: Mapping[str, object],
        table: RowsFile | Iterable[Mapping[str, object]] | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """Raises InputError."""
        self._plan = plan
        self._entrances = [hop for hop in hops(plan.steps) if hop.edge.source is None and not hop.from_pages]
        self._problems: list[str] = []
        self._table = table
        self._arguments = self._values("", arguments.items())
        self._from_environment = self._read_environment(environment or {})
        self._defaults = {v.name: v.default for v in plan.inputs if v.default is not None}
        self._listed_rows = _listed(table)
        self.count = self._check_rows()
        if self._problems:
            raise InputError("\n".join(self._problems))

    @property
    def secrets(self) -> dict[str, str]:
        """The values from the environment that are in use."""
        return {name: value for name, value in self._from_environment.items() if name not in self._arguments}

    def public(self) -> Iterator[dict[str, str]]:
        """The rows without their secrets."""
        secrets = self.secrets
        return ({name: value for name, value in row.items() if value != secrets.get(name)} for row in self)

    def __iter__(self) -> Iterator[dict[str, str]]:
        return (row for _, row in self._rows())

    def _rows(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row with all its values, after the prefix that says in a message where the row is."""
        for where, pairs in self._entries():
            prefix = f"{where}: " if where else ""
            pairs = self._without_spare_columns(pairs)
            own = self._values(prefix, pairs)
            for name in own.keys() & self._arguments.keys():
                self._refuse(f"{prefix}{name} is also given as an argument; give it in one place")
            if any(self._variable(name) is None for name, _ in pairs):
                # A wrong heading would be reported on every row.
                raise InputError("\n".join(self._problems))
            yield prefix, {**self._defaults, **self._from_environment, **self._arguments, **own}

    def _without_spare_columns(self, pairs: list[tuple[str, object]]) -> list[tuple[str, object]]:
        """A file's other columns are left aside, unless one may be meant for an input that has no column."""
        columns = {name: variable.name for name, _ in pairs if (variable := self._variable(name))}
        if len(columns) in (0, len(pairs)) or not isinstance(self._table, RowsFile):
            return pairs
        given = {*self._arguments, *self._from_environment, *columns.values()}
        if not given.issuperset(variable.name for variable in self._plan.inputs):
            return pairs
        return [(name, value) for name, value in pairs if name in columns]

    def _entries(self) -> Iterable[Entry]:
        if isinstance(self._table, RowsFile):
            return self._table.entries(lambda heading: self._variable(heading) is not None)
        return self._listed_rows

    def _variable(self, name: str) -> Variable | None:
        """By Name, else by Label, else by either in another letter case if only one fits."""
        inputs, folded = self._plan.inputs, name.strip().casefold()
        exact = [v for v in inputs if v.name == name] or [v for v in inputs if v.label == name]
        alike = exact or [v for v in inputs if folded in (v.name.casefold(), v.heading.casefold())]
        return alike[0] if len(alike) == 1 else None

    def _values(self, prefix: str, pairs: Iterable[tuple[str, object]]) -> dict[str, str]:
        values = {}
        for name, value in pairs:
            variable = self._variable(name)
            if variable is None:
                remedy = choose_from(name, [v.heading for v in self._plan.inputs], "the script takes none")
                self._refuse(f"{prefix}there is no input `{name[:_LONGEST_NAME]}`; {remedy}")
            elif variable.name in values:
                self._refuse(f"{prefix}the input {variable.name} is given twice; remove one")
            elif isinstance(value, list | dict | tuple | set | bytes):
                self._refuse(f"{prefix}the input {name} is not one value; give a text or a number")
            elif value is not None:
                values[variable.name] = str(value).lower() if isinstance(value, bool) else str(value)
        return values

    def _read_environment(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Other scripts share the environment, so a name that is unknown here is no error."""
        found = {}
        for key, value in sorted(environment.items()):
            if not key.startswith(ENVIRONMENT_PREFIX):
                continue
            if variable := self._variable(key.removeprefix(ENVIRONMENT_PREFIX)):
                # Of several spellings, the exact name wins.
                found[variable.name] = environment.get(ENVIRONMENT_PREFIX + variable.name, value)
        return found

    def _check_rows(self) -> int:
        """Returns how many there are."""
        count = 0
        for prefix, row in self._rows():
            self._check_row(prefix, row)
            count += 1
        if not count:
            name = self._table.name if isinstance(self._table, RowsFile) else "inputs"
            self._problems.append(f"{name}: there are no rows; put the inputs' names first and values below")
        return count

    def _check_row(self, prefix: str, row: dict[str, str]) -> None:
        missing = [variable for variable in self._plan.inputs if variable.name not in row]
        for variable in missing:
            self._refuse(f"{prefix}the input {variable.heading} has no value; {self._how_to_give(variable)}")
        garbled = [name for name, value in row.items() if value.encode(errors="replace").decode() != value]
        for name in garbled:
            self._refuse(f"{prefix}the input {name} is not valid text; give it in UTF-8")
        if not (missing or garbled):
            self._check_entrances(prefix, row)

    def _check_entrances(self, prefix: str, row: dict[str, str]) -> None:
        given = {**self._plan.constants, **row}
        request_builder = RequestBuilder(self._plan, given)
        for hop in self._entrances:
            if hop.reads.issubset(given) and request_builder.build(hop, given) is None:
                names = ", ".join(sorted(hop.reads)) or "its constants"
                what = f"the entrance at {hop.edge.place} makes no web address of {names}"
                self._refuse(f"{prefix}{what}; an address begins with http:// or https://")

    def _how_to_give(self, variable: Variable) -> str:
        name = variable.name
        how = f"give {name}=VALUE, a value in the inputs file, or {ENVIRONMENT_PREFIX}{name}"
        fields = (field for hop in hops(self._plan.steps) for field in hop.node.fields)
        field = closest(name, fields) if self._plan.session is None else None
        if field and field != name:
            return f"{how}, unless {variable.place} means the field {field}"
        return how

    def _refuse(self, problem: str) -> None:
        self._problems.append(problem)
        if len(self._problems) >= _LISTED_PROBLEMS:
            raise InputError("\n".join([*self._problems, "and perhaps more; fix these first"]))


def _listed(table: RowsFile | Iterable[Mapping[str, object]] | None) -> list[Entry]:
    """The rows that a program passed, which may be readable only once. With no table there is one empty row."""
    if table is None:
        return [("", [])]
    if isinstance(table, RowsFile):
        return []
    return [(f"inputs: row {n}", list(row.items())) for n, row in enumerate(table, 1)]
