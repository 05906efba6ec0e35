"""How often repair succeeds, declines and errs; how often drift is a false alarm; and how fast snapshots replay.

Run it from the project's root: python -m benchmarks.upkeep CORPUS [PART]... [--seed N]

CORPUS has the folders list/, detail/ and redesign/. A site is a folder with pages/ and a truth.json, and one in
redesign/ has two such folders, before/ and after/. The PARTs are pairs, seeded, demo, alarms and speed.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks.redesigns import (
    Redesign,
    Site,
    SnapshottedScript,
    churned,
    demo_site,
    html_page,
    static_site,
    without_field,
)
from wndl_scrapy.errors import WndlError
from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.language.lookup import find_script
from wndl_scrapy.language.read.rule import load_selector_rule
from wndl_scrapy.language.source import Source
from wndl_scrapy.learn import Example, learn_rule
from wndl_scrapy.learn.verify import rows_of, squash
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.storage.atomic import save
from wndl_scrapy.upkeep.repair.model import Refusal
from wndl_scrapy.upkeep.repair.patch import ScriptFiles
from wndl_scrapy.upkeep.repair.run import Repair, edits_of
from wndl_scrapy.upkeep.snapshot.replay import Replay
from wndl_scrapy.upkeep.snapshot.store import files_of

ROOT = "http://site.example/"
REDESIGNS = {
    "classes renamed": ["renamed"],
    "wrappers added": ["wrapped"],
    "table to cards": ["cards"],
    "columns reordered": ["reordered"],
    "all of those": ["reordered", "cards", "renamed", "wrapped"],
    "field removed": ["removed"],
    "field removed, classes renamed": ["removed", "renamed"],
}
Rows = list[dict[str, str]]


@dataclass
class Labelled:
    name: str
    pages: dict[str, str]
    records: dict[str, list[dict[str, str | None]]]

    @classmethod
    def of(cls, folder: Path) -> Labelled:
        truth = json.loads((folder / "truth.json").read_text("utf-8"))
        pages = {
            ROOT + name: (folder / "pages" / name).read_bytes().decode(encoding, "replace")
            for name, encoding in truth["encoding"].items()
        }
        return cls(folder.name, pages, {ROOT + name: records for name, records in truth["pages"].items()})

    def rule(self) -> str:
        """Learned from four records of a list, or from two pages."""
        urls = list(self.records)
        is_list = len(self.records[urls[0]]) > 1
        examples = [
            Example(url, html_page(url, self.pages[url]), tuple(self.records[url][:4]))
            for url in urls[: 1 if is_list else 2]
        ]
        return learn_rule(examples, "selectors", many=is_list)


def script_for(rule: str) -> Source:
    """The site has an index of its pages, which no redesign touches."""
    index = '<ExtractRule><Records CSS="a"><Field Name="to" CSS="a" Type="Edge"/></Records></ExtractRule>'
    address = '<ExtractRule><Field Name="_page" Page="URL"/></ExtractRule>'
    return Source(
        "site.xml",
        f'<WNDL><Map><Entrance><Edge URL="{ROOT}" Dest="index"/></Entrance>'
        f'<Node Name="index">{index}<Edge URL="$to" Dest="page"/></Node>'
        f'<Node Name="page">{rule}{address}</Node></Map></WNDL>',
    )


def site_of(pages: dict[str, str]) -> Site:
    return static_site({ROOT: "".join(f'<a href="{url}">page</a>' for url in pages), **pages})


def rows_by(rule: SelectorRule, pages: dict[str, str]) -> Rows:
    found = ((url, row) for url, html in pages.items() for row in rows_of(rule, html_page(url, html)))
    return [{"_page": url, **{name: value or "" for name, value in row.items()}} for url, row in found]


def _column(rows: Sequence[dict], name: str) -> Counter[tuple[str, str]]:
    return Counter((row.get("_page", ""), squash(str(row[name]))) for row in rows if row.get(name))


@dataclass
class Outcome:
    """Where repairing a script ended."""

    result: Repair
    source: Source
    # The columns that were not declined.
    kept: set[str]


def repair_all_it_can(label: str, script: SnapshottedScript, site: Site, names: Sequence[str]) -> Outcome:
    """A declined field is removed from the script, as the message says, and the rest is repaired again."""
    source, kept = script.source, set(names)
    while (result := script.repair(site, source)).status:
        refused = _refusals(result)
        print(f"  {label}: declined: {refused or result.problems}", file=sys.stderr)
        if source.folder and refused:
            # A Program names a field in many places, so here the other repairs are applied as they were found.
            result = replace(result, draft=ScriptFiles(source).edited(edits_of(result.findings)))
            return Outcome(result, source, {name for name in kept if name.lower() not in refused})
        declined = _last_nodes_fields(source, refused.keys() & kept)
        if not declined or len(declined) == len(kept):
            return Outcome(result, source, set())
        for field in reversed(declined):
            source = without_field(source, field)
        kept -= refused.keys()
    return Outcome(result, source, kept)


def _refusals(result: Repair) -> dict[str, str]:
    verdicts = [finding.verdict for finding in result.findings]
    return {verdict.name: verdict.reason for verdict in verdicts if isinstance(verdict, Refusal)}


def _last_nodes_fields(source: Source, names: set[str]) -> list[Field]:
    rule = [*compile_script(source).script.nodes.values()][-1].rule_set.rules[0]
    return [field for field in rule.selected if field.declared.name in names]


def score(
    label: str, script: SnapshottedScript, site: Site, truth: Rows, lost: set[str], counts: Counter[str]
) -> None:
    """`lost` are the fields that no method could repair from the snapshot's values."""
    before = script.run(site)
    names = [name for name in compile_script(script.source).plan().columns if name != "_page"]
    broken = _wrong_columns(before.rows, truth, names) | lost
    if not broken:
        return
    outcome = repair_all_it_can(label, script, site, names)
    rows = script.run(site, outcome.result.draft or outcome.source).rows if outcome.kept else []
    wrong = _wrong_columns(rows, truth, outcome.kept)
    right, repairable = outcome.kept - wrong, broken - lost
    counts.update(
        cases=1,
        noticed=int(before.report.status != 0),
        repairable=len(repairable),
        repaired=len(repairable & right),
        lost=len(lost),
        declined=len(lost - outcome.kept),
        right=len(lost & right),
    )
    for name in sorted(wrong):
        verdict = "wrong" if _is_repairs_fault(outcome.result, name, broken) else "unnoticed"
        counts[verdict] += 1
        print(
            f"  {label}: {verdict.upper()} {name}: {_mistake(outcome.result, rows, truth, name)}",
            file=sys.stderr,
        )
    for name in sorted(repairable - outcome.kept):
        print(f"  {label}: MISSED {name}", file=sys.stderr)


def _wrong_columns(rows: Sequence[dict], truth: Sequence[dict], names: Iterable[str]) -> set[str]:
    return {name for name in names if _column(rows, name) != _column(truth, name)}


def _is_repairs_fault(result: Repair, name: str, broken: set[str]) -> bool:
    """Whether a repair was proposed that changed a wrong column, or passed over it."""
    changed = {finding.verdict.name for finding in result.findings}
    return bool(result.draft) and (name in broken or name in changed or name.lower() in changed)


def _mistake(result: Repair, rows: Sequence[dict], truth: Rows, name: str) -> str:
    got, wanted = _column(rows, name), _column(truth, name)
    selectors = [finding.change.after for finding in result.findings if finding.change]
    return f"{list(got - wanted)[:2]} for {list(wanted - got)[:2]} {selectors}"


def pairs(corpus: Path, scores: dict[str, Counter[str]]) -> None:
    for folder in sorted((corpus / "redesign").iterdir()):
        before, after = Labelled.of(folder / "before"), Labelled.of(folder / "after")
        # A page keeps its address if it has the same first value. Another is new, and the old one is gone.
        addresses = {squash(next(iter(records[0].values()))): url for url, records in before.records.items()}
        moved = {
            url: addresses.get(squash(next(iter(records[0].values()))), f"{url}?new")
            for url, records in after.records.items()
        }
        truth = [{"_page": moved[url], **records[0]} for url, records in after.records.items()]
        rule = before.rule()
        script = SnapshottedScript(script_for(rule), site_of(before.pages))
        lost = {
            field.name
            for field in load_selector_rule(rule).fields
            if not _column(script.snapshot.rows, field.name) & _column(truth, field.name)
        }
        site = site_of({moved[url]: html for url, html in after.pages.items()})
        score(folder.name, script, site, truth, lost, scores["real redesigns"])


def _sites(corpus: Path, *kinds: str) -> Iterator[tuple[Labelled, str]]:
    for folder in (folder for kind in kinds for folder in sorted((corpus / kind).iterdir())):
        site = Labelled.of(folder)
        if list(next(iter(site.records.values()))[0]) != ["text"]:
            try:
                yield site, site.rule()
            except WndlError:
                print(f"  {site.name}: no rule was learned", file=sys.stderr)


def seeded(corpus: Path, scores: dict[str, Counter[str]], seed: int) -> None:
    for site, text in _sites(corpus, "list", "detail"):
        rule = load_selector_rule(text)
        # One page has gone and one has come; on a list, so has a quarter of the records.
        urls = list(site.pages)[: 4 if rule.records else 7]
        old, new = (urls[:-1], urls[1:]) if len(urls) > 3 else (urls, urls)
        then = {url: churned(site.pages[url], rule, 1) for url in old}
        today = {url: churned(site.pages[url], rule, 3, prices=True) for url in new}
        script, truth = SnapshottedScript(script_for(text), site_of(then)), rows_by(rule, today)
        for name, changes in REDESIGNS.items():
            field = rule.fields[(seed + len(changes)) % len(rule.fields)].name
            pages = _redesigned(today, rule, Redesign(seed, changes, field))
            # A field that has another inside it cannot be removed.
            if "removed" in changes and pages == _redesigned(today, rule, Redesign(seed, changes[1:])):
                continue
            lost = {field} if "removed" in changes else set()
            group = f"{'lists' if rule.records else 'detail pages'}: {name}"
            score(f"{site.name}, {name}", script, site_of(pages), truth, lost, scores[group])


def _redesigned(pages: dict[str, str], rule: SelectorRule, redesign: Redesign) -> dict[str, str]:
    return {url: redesign(html, rule) for url, html in pages.items()}


def demo(scores: dict[str, Counter[str]]) -> None:
    for file, inputs, field in (
        ("details.xml", {}, "code"),
        ("amazon.xml", {}, "price"),
        ("login.xml", {"password": "open-sesame"}, "paid"),
    ):
        source = find_script(file)
        rules = {name: node.rule_set.rules[0] for name, node in compile_script(source).script.nodes.items()}
        script = SnapshottedScript(source, demo_site(), **inputs)
        truth = script.run(demo_site()).rows
        for seed in 1, 2, 3:
            for name, changes in REDESIGNS.items():
                redesign = Redesign(seed, changes, field)
                site = demo_site(
                    lambda node, html, redesign=redesign, rules=rules: redesign(html, rules[node])
                )
                lost = {column for column in truth[0] if column.lower() == field and "removed" in changes}
                group = f"demo: {'field removed' if lost else 'redesigned'}"
                score(f"{file}, {name} {seed}", script, site, truth, lost, scores[group])


def alarms(corpus: Path) -> None:
    """The snapshot has half of a site's pages. Runs are on the other half, and on each of those alone."""
    counts = Counter[str]()
    for site, text in _sites(corpus, "list", "detail"):
        urls = list(site.pages)
        old, new = urls[: len(urls) // 2], urls[len(urls) // 2 :]
        if not old:
            continue
        script = SnapshottedScript(script_for(text), site_of({url: site.pages[url] for url in old}))
        _count_alarms(site, script, new, counts, is_whole_run=True)
        for url in new:
            _count_alarms(site, script, [url], counts, is_whole_run=False)
    print(*(f"{count:6} {what}" for what, count in sorted(counts.items())), sep="\n")


def _count_alarms(
    site: Labelled, script: SnapshottedScript, urls: list[str], counts: Counter[str], is_whole_run: bool
) -> None:
    kind = "whole runs" if is_whole_run else "one-page runs"
    today = site_of({url: site.pages[url] for url in urls})
    result = script.run(today)
    counts[kind] += 1
    if result.report.drift:
        is_true = _is_true_alarm(site, urls, result)
        counts[f"{kind}: {'alarms where the rule did fail' if is_true else 'false alarms'}"] += 1
        print(f"  {site.name} {urls[:2]} {is_true}: {result.report.drift}", file=sys.stderr)
    elif is_whole_run and (repaired := script.repair(today)).findings:
        counts[f"{kind}: repairs {'proposed' if repaired.draft else 'declined'}"] += 1
        print(f"  {site.name}: {[finding.verdict for finding in repaired.findings]}", file=sys.stderr)


def _is_true_alarm(site: Labelled, urls: list[str], result: Replay) -> bool:
    """Whether a field that the alarm names does differ from the labels."""
    labelled = []
    for url in urls:
        labelled += ({"_page": url, **record} for record in site.records[url])
    named = [name for name in labelled[0] if name != "_page" and f" {name}" in str(result.report.drift)]
    return bool(_wrong_columns(result.rows, labelled, named))


def speed() -> None:
    source = find_script("details.xml")
    files = files_of(SnapshottedScript(source, demo_site()).snapshot)
    with tempfile.TemporaryDirectory() as folder:
        for n in range(200):
            save({Path(folder, f"{n}.xml"): source.text.encode(), Path(folder, f"{n}.snapshot"): files})
        start = os.times()
        subprocess.run(
            [sys.executable, "-m", "wndl_scrapy.cli", "test", folder], check=True, capture_output=True
        )
        _, _, user, system, elapsed = (b - a for a, b in zip(start, os.times(), strict=True))
        print(f"wndl test on 200 scripts of 16 pages: {elapsed:.1f} s, {user + system:.1f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--seed", type=int, default=1, help="of the corpus's redesigns")
    given = parser.parse_args()
    corpus = given.corpus
    scores: dict[str, Counter[str]] = defaultdict(Counter)
    parts = {
        "pairs": partial(pairs, corpus, scores),
        "seeded": partial(seeded, corpus, scores, given.seed),
        "demo": partial(demo, scores),
        "alarms": partial(alarms, corpus),
        "speed": speed,
    }
    for name in given.parts or parts:
        parts[name]()
    columns = (
        "cases",
        "noticed",
        "repairable",
        "repaired",
        "lost",
        "declined",
        "right",
        "wrong",
        "unnoticed",
    )
    print(f"{'':46}" + "".join(f"{column:>{len(column) + 2}}" for column in columns))
    for group, counts in [*sorted(scores.items()), ("all", sum(scores.values(), Counter[str]()))]:
        print(f"{group:46}" + "".join(f"{counts[column]:{len(column) + 2}}" for column in columns))


if __name__ == "__main__":
    main()
