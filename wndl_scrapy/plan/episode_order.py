"""Putting a session's episodes in order, by their dependencies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wndl_scrapy.language.model import Episode


@dataclass(frozen=True, slots=True)
class Stage:
    """One episode, or a cycle of episodes that depend on each other, in the order of one iteration."""

    episodes: tuple[Episode, ...]
    is_cycle: bool
    # Every episode that must come before, however indirectly.
    needs: frozenset[str]

    def comes_after(self, other: Stage) -> bool:
        return other.episodes[0].name in self.needs

    def comes_after_all(self, others: Sequence[Stage]) -> bool:
        return all(map(self.comes_after, others))

    def is_related_to_any(self, others: Sequence[Stage]) -> bool:
        return any(self.comes_after(other) or other.comes_after(self) for other in others)


def stages(episodes: Sequence[Episode]) -> list[Stage]:
    """The stages that the episodes make up, in script order."""
    by_name = {episode.name: episode for episode in episodes}
    needs = {name: _prerequisites(episode, by_name) for name, episode in by_name.items()}
    found, placed = [], set[str]()
    for episode in episodes:
        if episode.name in placed:
            continue
        cycle = [e for e in episodes if e.name in needs[episode.name] and episode.name in needs[e.name]]
        members = _in_iteration_order(cycle) if cycle else (episode,)
        names = {member.name for member in members}
        placed |= names
        found.append(Stage(members, bool(cycle), frozenset(needs[episode.name] - names)))
    return found


def _prerequisites(episode: Episode, by_name: Mapping[str, Episode]) -> set[str]:
    """The episodes that it depends on, however indirectly. One in a cycle is among its own."""
    found: set[str] = set()
    pending = list(episode.after)
    while pending:
        name = pending.pop()
        if name not in found:
            found.add(name)
            pending += by_name[name].after
    return found


def _in_iteration_order(cycle: list[Episode]) -> tuple[Episode, ...]:
    """An iteration begins where rows come in from outside, and goes on to the episode that lacks least."""
    names = {episode.name for episode in cycle}
    entry = next((episode for episode in cycle if not names.issuperset(episode.after)), cycle[0])
    order, placed = [entry], {entry.name}

    def unmet_dependencies(episode: Episode) -> int:
        return len(names.intersection(episode.after) - placed - {episode.name})

    while waiting := [episode for episode in cycle if episode not in order]:
        reachable = [episode for episode in waiting if placed.intersection(episode.after)]
        order.append(min(reachable, key=unmet_dependencies))
        placed.add(order[-1].name)
    return tuple(order)


def independent_groups(among: Sequence[Stage]) -> list[list[Stage]]:
    """Splits stages into groups that have no dependency between them."""
    groups: list[list[Stage]] = []
    for stage in among:
        merged, unrelated = [stage], []
        for group in groups:
            if stage.is_related_to_any(group):
                merged += group
            else:
                unrelated.append(group)
        groups = [*unrelated, sorted(merged, key=among.index)]
    return sorted(groups, key=lambda group: among.index(group[0]))


def earlier_and_later(among: Sequence[Stage]) -> tuple[list[Stage], list[Stage]]:
    """Splits stages in two, each part in script order."""
    earlier = _earlier(among)
    return [stage for stage in among if stage in earlier], [stage for stage in among if stage not in earlier]


def _earlier(among: Sequence[Stage]) -> list[Stage]:
    """The fewest stages that all the others need. If there are none such, the stages that need no other."""
    ordered = sorted(among, key=lambda stage: len(stage.needs))
    for n in range(1, len(ordered)):
        if all(late.comes_after_all(ordered[:n]) for late in ordered[n:]):
            return ordered[:n]
    return [stage for stage in among if not any(map(stage.comes_after, among))]
