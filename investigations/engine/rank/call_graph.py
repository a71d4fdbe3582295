"""Who depends on whom: by the links that are known, and by the components' kinds where none is."""

import copy
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache

from incidents.services.service_map import STORES, Component, ComponentKind, LinkKind
from incidents.technologies import spellings_of
from investigations.engine.scene import Scene
from investigations.engine.weights import LINKS

_NAME = re.compile(r"[a-z0-9][\w.:-]*[a-z0-9]")
_PROXY = re.compile(
    r"(?<![a-z])([aen]?lb|load-?balancer|ingress(gateway)?|(ha)?proxy|envoy|traefik|caddy|varnish)"
    r"(?![a-z])"
)


@lru_cache(4096)
def _is_named_as_a_proxy(name: str) -> bool:
    return bool(_PROXY.search(name.casefold()))


class CallGraph:
    def __init__(
        self,
        calls: Iterable[tuple[str, str]],
        hosts: Iterable[tuple[str, str]] = (),
        links: Mapping[tuple[str, str], LinkKind] | None = None,
        components: Mapping[str, Component] | None = None,
        serving: Collection[str] = (),
        spellings: Mapping[str, str] | None = None,
    ):
        """`links` are those that are no calls. They never show all that a component depends on."""
        self._callees: dict[str, list[str]] = defaultdict(list)
        self._callers: dict[str, list[str]] = defaultdict(list)
        self.components = components or {}
        self._links = dict(links or {})
        self._spellings = spellings or {}
        calls, hosts = set(calls), set(hosts)
        self.nodes = {node for _, node in hosts}
        self._in_calls = {service for call in calls for service in call}
        watching = {(it.name, it.watches) for it in self.components.values() if it.watches}
        watched = {name for _, name in watching}
        # No file describes them, and they count no requests or need an exporter, as stores do.
        self.opaque = {
            name
            for name, each in self.components.items()
            if self.kind(name) == "service" and not each.technologies and name not in self._in_calls
            if name in watched or name not in serving
        }
        for caller, callee in sorted(calls | hosts | watching | self._links.keys()):
            self._join(caller, callee)

    def _join(self, caller: str, callee: str) -> None:
        if caller != callee and caller not in self._callers[callee]:
            self._callers[callee] = [*self._callers[callee], caller]
            if self._links.get((caller, callee)) != "runs on" or callee in self.nodes:
                self._callees[caller] = [*self._callees[caller], callee]

    @classmethod
    def of(cls, scene: Scene) -> "CallGraph":
        known = [call for found in scene.calls for call in found.records]
        calls = {(call.caller, call.callee) for call in known if call.kind == "calls"}
        calls.update(*(tree.calls for _, tree in scene.span_trees))
        hosts = {(pod.service, pod.node) for found in scene.placements for pod in found.records}
        links = {(it.caller, it.callee): it.kind for it in known if it.kind != "calls"}
        spellings = spellings_of(scene.components.values(), (it for it, _ in scene.technologies))
        return cls(calls, hosts, links, scene.components, scene.serving, spellings)

    def with_links(self, pairs: Iterable[tuple[str, str]]) -> "CallGraph":
        graph = copy.copy(self)
        graph._callers, graph._callees = self._callers.copy(), self._callees.copy()
        graph._links = dict(self._links)
        for pair in sorted(set(pairs)):
            graph._links.setdefault(pair, "depends on")
            graph._join(*pair)
        return graph

    def named_in(self, text: str) -> set[str]:
        """The components that an error, or a metric with its labels, speaks of."""
        names = _NAME.findall(text.casefold())
        parts = (part for name in names for part in re.split("[_.:]", name))
        return {self._spellings[it] for it in (*names, *parts) if it in self._spellings}

    def kind(self, name: str | None) -> ComponentKind:
        component = self.components.get(name or "")
        if component and (component.technologies or component.kind != "service"):
            return component.kind
        if name in self.nodes:
            return "node"
        return "proxy" if _is_named_as_a_proxy(name or "") else "service"

    def may_be_a_store(self, name: str) -> bool:
        return self.kind(name) in STORES or name in self.opaque

    def are_linked(self, one: str, other: str) -> bool:
        return other in self.rests_on(one) or one in self.rests_on(other)

    def rests_on(self, service: str) -> set[str]:
        """However indirectly, and with the hosts of them all."""
        near = {service, *self.likeliest_paths(service, lambda *_: 1.0)}
        return (near | {callee for caller, callee in self._links if caller in near}) - {service}

    def guess(self, service: str, other: str, as_a: ComponentKind | None = None) -> float | None:
        """With no link to say so, the chance that the service depends on the other, by their kinds.
        None where the kinds say nothing. `as_a` is the service's kind, where it has shown one."""
        ours, theirs = as_a or self.kind(service), self.kind(other)
        if theirs in ("exporter", "probe") or ours in ("exporter", "host", "volume", "certificate"):
            return LINKS.unlikely
        if theirs == "host" and other not in self.nodes:
            return LINKS.unusual  # containers don't show their host's address
        if ours == "queue" and theirs in ("job", "service", "database", "cache"):
            return LINKS.likely  # it backs up behind its consumers, and they wait for their stores
        if ours in STORES:
            return LINKS.unusual if theirs == ours else LINKS.unlikely  # a pooler, or a replica
        if theirs in STORES:
            return LINKS.likely
        if other in self.opaque:
            return LINKS.unusual if service in self.opaque and not as_a else LINKS.likely
        if theirs == "proxy" and not (self.knows(service) and self.knows(other)):
            is_above = service in self.likeliest_paths(other, lambda *_: 1.0)
            return 1.0 if ours == "probe" else LINKS.unlikely if is_above else LINKS.unusual
        return LINKS.unusual if theirs == "job" else None

    def knows(self, service: str | None) -> bool:
        return service in self._in_calls or service in self.nodes

    def callees(self, service: str) -> list[str]:
        return self._callees.get(service, [])

    def callers(self, service: str) -> list[str]:
        return self._callers.get(service, [])

    def dependents(self, service: str) -> list[str]:
        """However indirectly, the nearest first."""
        found, seen = [service], {service}
        for callee in found:
            found += [caller for caller in self.callers(callee) if caller not in seen]
            seen.update(self.callers(callee))
        return [name for name in found[1:] if self.kind(name) != "exporter"]

    def likeliest_paths(self, start: str, chance: Callable[[str, str], float]) -> dict[str, float]:
        """All that `start` depends on, each with the best product of chances along a path."""
        best = {start: 1.0}
        queue = [start]
        for caller in queue:
            for callee in self.callees(caller):
                onward = best[caller] * chance(caller, callee)
                if onward > best.get(callee, 0.0):
                    best[callee] = onward
                    queue.append(callee)
        del best[start]
        return best
