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
from collections.abc import Iterator, Sequence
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
from wndl_scrapy.extract.selector_rule import SelectorRule
from wndl_scrapy.language.lookup import find_script
from wndl_scrapy.language.read.rule import load_selector_rule
from wndl_scrapy.language.source import Source
from wndl_scrapy.learn import Example, learn_rule
from wndl_scrapy.learn.verify import rows_of, squash
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.storage.atomic import save
from wndl_scrapy.upkeep.repair.model import Refusal
from wndl_scrapy.upkeep.repair.patch import ScriptFiles
from wndl_scrapy.upkeep.repair.run import edits_of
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


def score(
    label: str, script: SnapshottedScript, site: Site, truth: Rows, lost: set[str], counts: Counter[str]
) -> None:
    """`lost` are the fields that no method could repair from the snapshot's values. A declined field is removed
    from the script, as the message says, and the rest is repaired again."""
    source = script.source
    before = script.run(site)
    names = [name for name in compile_script(source).plan().columns if name != "_page"]
    broken = {name for name in names if _column(before.rows, name) != _column(truth, name)} | lost
    if not broken:
        return
    counts["cases"] += 1
    counts["noticed"] += bool(before.report.status)
    left = set(names)
    while (result := script.repair(site, source)).status:
        refused = {
            f.verdict.name: f.verdict.reason for f in result.findings if isinstance(f.verdict, Refusal)
        }
        print(f"  {label}: declined: {refused or result.problems}", file=sys.stderr)
        rule = [*compile_script(source).script.nodes.values()][-1].passes.rules[0]
        gone = [f for f in rule.selected if f.declared.name in refused.keys() & left]
        if source.folder and refused:
            # A Program names a field in many places, so here the other repairs are applied as they were found.
            result = replace(result, draft=ScriptFiles(source).edited(edits_of(result.findings)))
            left = {name for name in left if name.lower() not in refused}
            break
        if not gone or len(gone) == len(left):
            left = set()
            break
        for field in reversed(gone):
            source = without_field(source, field)
        left -= refused.keys()
    rows = script.run(site, result.draft or source).rows if left else []
    repaired = {finding.verdict.name for finding in result.findings}
    for name in names:
        is_right = name in left and _column(rows, name) == _column(truth, name)
        counts["repairable"] += name in broken - lost
        counts["repaired"] += name in broken - lost and is_right
        counts["lost"] += name in lost
        counts["declined"] += name in lost and name not in left
        counts["right"] += name in lost and is_right
        if name in left and not is_right:
            verdict = (
                "wrong"
                if result.draft and (name.lower() in repaired or name in repaired or name in broken)
                else "unnoticed"
            )
            counts[verdict] += 1
            extra, missing = (
                list(_column(a, name) - _column(b, name))[:2] for a, b in ((rows, truth), (truth, rows))
            )
            selectors = [finding.change.after for finding in result.findings if finding.change]
            print(f"  {label}: {verdict.upper()} {name}: {extra} for {missing} {selectors}", file=sys.stderr)
        elif name in broken - lost and not is_right:
            print(f"  {label}: MISSED {name}", file=sys.stderr)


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
            pages = {url: Redesign(seed, changes, field)(html, rule) for url, html in today.items()}
            if "removed" in changes and pages == {
                u: Redesign(seed, changes[1:])(h, rule) for u, h in today.items()
            }:
                continue
            lost = {field} if "removed" in changes else set()
            group = f"{'lists' if rule.records else 'detail pages'}: {name}"
            score(f"{site.name}, {name}", script, site_of(pages), truth, lost, scores[group])


def demo(scores: dict[str, Counter[str]]) -> None:
    for file, inputs, field in (
        ("details.xml", {}, "code"),
        ("amazon.xml", {}, "price"),
        ("login.xml", {"password": "open-sesame"}, "paid"),
    ):
        source = find_script(file)
        rules = {name: node.passes.rules[0] for name, node in compile_script(source).script.nodes.items()}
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
        for kind, run in [("whole runs", new), *(("one-page runs", [url]) for url in new)]:
            today = site_of({url: site.pages[url] for url in run})
            result = script.run(today)
            counts[kind] += 1
            if result.report.drift:
                labelled = [{"_page": url, **record} for url in run for record in site.records[url]]
                names = [
                    name for name in labelled[0] if f" {name}" in str(result.report.drift) and name != "_page"
                ]
                is_true = any(_column(labelled, name) != _column(result.rows, name) for name in names)
                counts[f"{kind}: {'alarms where the rule did fail' if is_true else 'false alarms'}"] += 1
                print(f"  {site.name} {run[:2]} {is_true}: {result.report.drift}", file=sys.stderr)
            elif kind == "whole runs" and (repaired := script.repair(today)).findings:
                counts[
                    "whole runs: repairs proposed" if repaired.draft else "whole runs: repairs declined"
                ] += 1
                print(f"  {site.name}: {[finding.verdict for finding in repaired.findings]}", file=sys.stderr)
    print(*(f"{count:6} {what}" for what, count in sorted(counts.items())), sep="\n")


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
