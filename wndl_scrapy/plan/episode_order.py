"""Untangling the dependencies between episodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wndl_scrapy.language.model import Episode


@dataclass(frozen=True, slots=True)
class Stage:
    """One episode, or those that depend on each other, in the order of one trip."""

    episodes: tuple[Episode, ...]
    is_cycle: bool
    # Every episode that must come before, however indirectly.
    needs: frozenset[str]

    def comes_after(self, other: Stage) -> bool:
        return other.episodes[0].name in self.needs


def stages(episodes: Sequence[Episode]) -> list[Stage]:
    """In script order."""
    direct = {episode.name: episode.after for episode in episodes}
    needs: dict[str, set[str]] = {}
    for name, after in direct.items():
        needs[name], pending = set(), list(after)
        while pending:
            if (other := pending.pop()) not in needs[name]:
                needs[name].add(other)
                pending += direct[other]
    found, placed = [], set[str]()
    for episode in episodes:
        if episode.name not in placed:
            cycle = [e for e in episodes if e.name in needs[episode.name] and episode.name in needs[e.name]]
            members = _one_trip(cycle) if cycle else (episode,)
            names = {member.name for member in members}
            placed |= names
            found.append(Stage(members, bool(cycle), frozenset(needs[episode.name] - names)))
    return found


def _one_trip(cycle: list[Episode]) -> tuple[Episode, ...]:
    """It begins where rows come in from outside."""
    names = {episode.name for episode in cycle}
    trip = [next((episode for episode in cycle if not names.issuperset(episode.after)), cycle[0])]
    while waiting := [episode for episode in cycle if episode not in trip]:
        placed = {episode.name for episode in trip}
        started = [episode for episode in waiting if placed.intersection(episode.after)]
        trip.append(min(started, key=lambda e: len(names.intersection(e.after) - placed - {e.name})))
    return tuple(trip)


def independent(among: Sequence[Stage]) -> list[list[Stage]]:
    """Groups with no dependency between them."""
    groups: list[list[Stage]] = []
    for stage in among:
        tied = [g for g in groups if any(stage.comes_after(s) or s.comes_after(stage) for s in g)]
        merged = sorted([stage, *(member for group in tied for member in group)], key=among.index)
        groups = [*(group for group in groups if group not in tied), merged]
    return sorted(groups, key=lambda group: among.index(group[0]))


def cut(among: Sequence[Stage]) -> tuple[list[Stage], list[Stage]]:
    """Splits stages into earlier and later, if it can so that each later one needs every earlier one."""
    ordered = sorted(among, key=lambda stage: len(stage.needs))
    earlier = [stage for stage in among if not any(stage.comes_after(other) for other in among)]
    for n in range(1, len(ordered)):
        if all(late.comes_after(early) for late in ordered[n:] for early in ordered[:n]):
            earlier = ordered[:n]
            break
    return [stage for stage in among if stage in earlier], [stage for stage in among if stage not in earlier]
