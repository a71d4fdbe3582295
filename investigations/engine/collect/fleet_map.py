"""Who rests on whom in a large fleet, and the part of that which bears on one incident."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from incidents.services.service_map import STORES
from investigations.engine.scene import Scene, SourceRecords


class FleetMap:
    def __init__(self, links: Iterable[tuple[str, str]]) -> None:
        self._below: dict[str, list[str]] = defaultdict(list)
        self._above: dict[str, list[str]] = defaultdict(list)
        for user, used in sorted(set(links)):
            self._below[user].append(used)
            self._above[used].append(user)

    @classmethod
    def of(
        cls, calls: Iterable[SourceRecords[Any]], placements: Iterable[SourceRecords[Any]]
    ) -> "FleetMap":
        links = [(it.caller, it.callee) for found in calls for it in found.records]
        return cls(links + [(it.service, it.node) for found in placements for it in found.records])

    def below(self, name: str) -> list[str]:
        return self._below.get(name, [])

    def above(self, name: str) -> list[str]:
        return self._above.get(name, [])

    def __contains__(self, name: object) -> bool:
        return name in self._below or name in self._above


def outward(starts: Iterable[str], onward: Callable[[str], Iterable[str]]) -> Iterator[str]:
    """The starts, and then all that they lead to, the nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for name in found:
        yield name
        for other in onward(name):
            if other not in seen:
                seen.add(other)
                found.append(other)


def cropped(
    scene: Scene, fleet: FleetMap, read: Collection[str], calm: Collection[str], also: Iterable[str]
) -> Scene:
    """With the links of all that anything was heard of, and every path that leads to them."""
    heard = {*read, *also, *_heard_of(scene)}
    above = set(outward(heard, fleet.above))
    calls = [
        replace(
            found, records=[it for it in found.records if it.callee in above or it.caller in heard]
        )
        for found in scene.calls
    ]
    kept = above.union(*map(fleet.below, heard))
    watched = {it.watches for it in scene.components.values()}
    components = {
        name: it
        for name, it in scene.components.items()
        if name in kept
        or it.watches in kept
        or it.kind in STORES
        or (name in watched and not it.technologies)
    }
    left_out = frozenset(kept.union(components)).difference(
        read, (it.service for _, found in scene.technologies for it in found.records)
    )
    return replace(
        scene,
        calls=calls,
        components=components,
        is_large=True,
        left_out=left_out,
        calm=left_out.intersection(calm),
    )


def _heard_of(scene: Scene) -> Iterator[str]:
    readings: list[SourceRecords[Any]] = [*scene.logs, *scene.spans, *scene.changes]
    readings += [*scene.cluster_events, *scene.cluster_faults, *scene.databases]
    readings += [*scene.other_alerts, *(reading for _, reading in scene.technologies)]
    yield from filter(None, (alert.service for alert in scene.alerts))
    for records in (*(it.records for it in readings), *(it.series for it in scene.metrics)):
        yield from filter(None, (each.service for each in records))
