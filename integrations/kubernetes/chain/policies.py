"""Do the network policies allow the traffic? What can't be judged, such as a range, is allowed."""

from collections.abc import AsyncIterator, Callable, Sequence
from typing import Literal

from integrations.kubernetes.api import POLICIES
from integrations.kubernetes.chain.fault import POSSIBLE, PROBABLE, Fault, some
from integrations.kubernetes.chain.snapshot import App, Snapshot
from integrations.kubernetes.surroundings import (
    NetworkPolicy,
    Peer,
    PolicyPort,
    PolicyRule,
    ServicePort,
)

Direction = Literal["Ingress", "Egress"]
_NAME_LABEL = "kubernetes.io/metadata.name"


async def allowed(cluster: Snapshot, app: App) -> AsyncIterator[tuple[App, Fault]]:
    """Each with the workload that the policy selects."""
    if not (app.workload and app.live):
        return
    outward = await _selecting(cluster, app, "Egress")
    if outward and _denies(
        outward, "Egress", lambda rule: _opens(rule.ports, {"53", "dns"}, {"UDP"})
    ):
        yield app, _fault(outward, f"blocks the DNS lookups of {app.name}", "port 53", PROBABLE)
    for address, workload in cluster.links.callees(app.workload):
        if (callee := cluster.app_of(workload)) is None:
            continue
        offered = cluster.links.services[address.key].spec.ports
        called = [each for each in offered if address.port in (None, each.port)]
        ports, protocols = _targets(called, callee), {each.protocol for each in called}
        what = f"blocks traffic from {app.name} to {callee.name}"
        what += f" on port {min(ports)}" if ports else ""
        if outward and _blocks(outward, "Egress", app, callee, ports, protocols):
            yield app, _fault(outward, what, callee.name, PROBABLE)
        inward = await _selecting(cluster, callee, "Ingress")
        if inward and _blocks(inward, "Ingress", callee, app, ports, protocols):
            yield callee, _fault(inward, what, app.name, PROBABLE)
    # Its callers may be unknown. Not every network plug-in enforces policies.
    inward = await _selecting(cluster, app, "Ingress")
    if inward and app.services and _denies(inward, "Ingress", lambda _: True):
        yield app, _fault(inward, f"blocks all traffic to {app.name}", "its callers", POSSIBLE)


def _fault(policies: Sequence[NetworkPolicy], what: str, allow: str, certainty: float) -> Fault:
    newest = max(policies, key=lambda each: each.metadata.written())
    name = newest.metadata.name
    return Fault(
        "policy",
        "traffic blocked",
        f"the network policy {name} {what}",
        f"No rule allows it in {some([each.metadata.name for each in policies])}",
        f"Add a rule for {allow} to the network policy {name}.",
        "Don't delete the policy unless you know what it protects.",
        trouble="network",
        certainty=certainty,
        since=newest.metadata.written(),
        object=f"networkpolicy/{name}",
    )


async def _selecting(cluster: Snapshot, app: App, direction: Direction) -> list[NetworkPolicy]:
    every = await cluster.all(POLICIES, app.namespace) or ()
    of_kind = (each for each in every if direction in each.spec.policy_types)
    found = [each for each in of_kind if each.spec.pod_selector.matches(_labels(app))]
    return [] if app.spec.host_network else found


def _labels(app: App) -> dict[str, str]:
    return app.live[0].metadata.labels if app.live else app.labels


def _denies(
    policies: Sequence[NetworkPolicy], direction: Direction, allows: Callable[[PolicyRule], bool]
) -> bool:
    """Policies add up: one rule in any of them is enough."""
    specs = (each.spec for each in policies)
    rules = (rule for it in specs for rule in (it.ingress if direction == "Ingress" else it.egress))
    return not any(map(allows, rules))


def _blocks(
    policies: Sequence[NetworkPolicy],
    direction: Direction,
    own: App,
    other: App,
    ports: set[str],
    protocols: set[str],
) -> bool:
    def allows(rule: PolicyRule) -> bool:
        peers = rule.senders or rule.to
        is_a_peer = not peers or any(_is(peer, own, other) for peer in peers)
        return is_a_peer and _opens(rule.ports, ports, protocols)

    return _denies(policies, direction, allows)


def _is(peer: Peer, own: App, other: App) -> bool:
    if peer.ip_block is not None:
        return True
    if (spaces := peer.namespace_selector) is None:
        is_there = own.namespace == other.namespace
    else:  # of a namespace's labels, only its name is known
        keys = {*spaces.match_labels, *(each.key for each in spaces.match_expressions)}
        is_there = bool(keys - {_NAME_LABEL}) or spaces.matches(
            {_NAME_LABEL: other.namespace or ""}
        )
    return is_there and (peer.pod_selector is None or peer.pod_selector.matches(_labels(other)))


def _opens(opened: Sequence[PolicyPort], ports: set[str], protocols: set[str]) -> bool:
    def covers(each: PolicyPort) -> bool:
        if each.end_port and each.port.isdecimal():
            return any(int(each.port) <= int(it) <= each.end_port for it in ports if it.isdecimal())
        return each.port in ("", *ports)

    return not (opened and ports) or any(covers(it) for it in opened if it.protocol in protocols)


def _targets(called: Sequence[ServicePort], callee: App) -> set[str]:
    """A policy names the pod's port, by its number or its name, and not the Service's."""
    targets = {each.target for each in called}
    declared = (each for container in callee.spec.all_containers for each in container.ports)
    pairs = ({str(each.container_port), each.name} - {""} for each in declared)
    return targets.union(*[pair for pair in pairs if pair & targets])
