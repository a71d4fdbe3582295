"""Do the probes pass? A failing one is set against the ports, and against the other probes."""

import re
from dataclasses import replace
from datetime import timedelta

from integrations.kubernetes.chain import telling_lines
from integrations.kubernetes.chain.fault import POSSIBLE, PROBABLE, Fault, gist, quoted, some
from integrations.kubernetes.chain.snapshot import GRACE, App, Snapshot
from integrations.kubernetes.objects import ContainerStatus, Event, Pod
from integrations.kubernetes.pod_spec import Container, Probe, ProbeKind

_LONG_DELAY = 300  # seconds
_OVERLOADED = (408, 429)
_STATUS = re.compile(r"statuscode: (\d+)")
_NO_ANSWER = re.compile(r"connection refused|failed to connect|connect: ")
_SLOW = re.compile(r"deadline exceeded|timed? ?out|did not complete", re.I)
# What a client says when the other end speaks another protocol, and what that then is.
_MISHEARD = (
    (r"HTTP response to HTTPS client|not look like a TLS handshake", "plain HTTP, without TLS"),
    (r'malformed HTTP response "\\x15\\x03|HTTP request to an HTTPS', "HTTPS"),
    (r'malformed HTTP response "\\x00\\x00', "gRPC or HTTP/2"),
    (r"malformed HTTP|server preface|frame too large", "another protocol"),
)


def killed(cluster: Snapshot, app: App, pod: Pod, status: ContainerStatus) -> Fault | None:
    """A probe also fails when the program has died by itself, which is then the crash's story."""
    ending, container = status.ending, _as_written(app, pod, status.name)
    for kind in ("startup", "liveness"):
        probe, failures = container.probes.get(kind), _failures(cluster, pod, status, kind)
        if not (probe and ending):
            continue
        verdict = f"{status.name} failed {kind} probe"
        is_told = any(verdict in each.message for each in cluster.events_of_pod(pod))
        # A large cluster's routine events are not read, so the kill may have to be inferred.
        is_enough = sum(each.count for each in failures) >= probe.failure_threshold
        is_enough &= ending.ran.total_seconds() >= probe.patience - probe.period_seconds - 1
        if is_told or (is_enough and ending.exit_code in (0, 2, 137, 143)):
            fault = _failing(cluster, app, pod, container, kind, probe, failures, ending.ran)
            cause = f"{app.name} keeps being restarted: {fault.cause}"
            restarts = f"{status.restart_count:,} restart{'s' * (status.restart_count != 1)}"
            evidence = f"{fault.evidence}, after {restarts}"
            return replace(fault, cause=cause, evidence=evidence, trouble="crash")
    return None


async def passing(cluster: Snapshot, app: App, pod: Pod) -> Fault | None:
    """For a pod that runs, and is not ready."""
    for status in (*pod.status.init_container_statuses, *pod.status.container_statuses):
        running = status.state.running
        if status.ready or not running:
            continue
        age = cluster.now - (running.started_at or pod.metadata.creation_timestamp)
        if fault := _unready(cluster, app, pod, status, age):
            return await _with_log(cluster, pod, status, fault) if fault.said else fault
    gate = pod.status.holds("Ready", "False")
    since = (gate and gate.last_transition_time) or pod.metadata.creation_timestamp
    if gate and gate.reason == "ReadinessGatesNotReady" and cluster.has_waited(since):
        cause = f"{app.name} is not ready: {gist(gate.message, 130)}"
        evidence = f"The containers of {pod.metadata.name} are ready, and the pod is not"
        remedy = "Check the controller that sets that condition, often the load balancer's."
        return Fault("probes", "readiness gate", cause, evidence, remedy)
    return None


def _unready(
    cluster: Snapshot, app: App, pod: Pod, status: ContainerStatus, age: timedelta
) -> Fault | None:
    container = _as_written(app, pod, status.name)
    has_started = not container.startup_probe or _failures(cluster, pod, status, "readiness")
    kind: ProbeKind = "readiness" if has_started else "startup"
    if (probe := container.probes.get(kind)) is None:
        if status not in pod.status.init_container_statuses or age < 4 * GRACE:
            return None
        cause = f"{app.name} can't start: its init container {status.name} does not finish"
        evidence = f"It has run for {age.total_seconds() / 60:.0f} min in {pod.metadata.name}"
        return Fault(
            "start", "stuck in init", cause, evidence, "See what it waits for.", said=cause
        )
    delay = probe.initial_delay_seconds
    if age.total_seconds() < delay:
        if delay < _LONG_DELAY or age < 2 * GRACE:
            return None
        cause = f"{app.name} is not ready: its {kind} probe has an initial delay of {delay} s"
        evidence = f"{pod.metadata.name} runs, and has not been probed yet"
        remedy = "Lower initialDelaySeconds, and let a startup probe cover a slow start."
        return Fault("probes", "probe too late", cause, evidence, remedy, certainty=POSSIBLE)
    failures = _failures(cluster, pod, status, kind)
    fault = _failing(cluster, app, pod, container, kind, probe, failures, None)
    is_overdue = age >= timedelta(seconds=probe.patience) + GRACE
    if is_overdue or (failures and not fault.said and age >= GRACE):
        return replace(fault, cause=f"{app.name} is not ready: {fault.cause}")
    return None


async def _with_log(cluster: Snapshot, pod: Pod, status: ContainerStatus, fault: Fault) -> Fault:
    log = await cluster.log(pod, status.name)
    line = telling_lines.telling_line(log)
    if not (meaning := telling_lines.meaning_of(line)):
        return fault
    gloss = meaning.gloss.replace("{server}", telling_lines.server_in(log, line))
    return replace(
        fault,
        cause=f"{fault.cause.partition(':')[0]} because {gloss}: {quoted(line, 80)}",
        remedy=meaning.remedy.replace("{settings}", "its settings"),
        said=line,
    )


def _as_written(app: App, pod: Pod, name: str) -> Container:
    """A service mesh sends HTTP probes through its sidecar, and rewrites them to that end."""
    container = pod.spec.container(name)
    if any(probe.path.startswith("/app-health/") for probe in container.probes.values()):
        return app.spec.container(name)
    return container


def _failures(cluster: Snapshot, pod: Pod, status: ContainerStatus, kind: str) -> list[Event]:
    return [
        each
        for each in cluster.warnings(pod)
        if each.message.casefold().startswith(f"{kind} probe")
        if f"{{{status.name}}}" in (each.involved_object.field_path or f"{{{status.name}}}")
    ]


def _failing(
    cluster: Snapshot,
    app: App,
    pod: Pod,
    container: Container,
    kind: ProbeKind,
    probe: Probe,
    failures: list[Event],
    ran: timedelta | None,
) -> Fault:
    """Its cause is only the reason, for the caller to complete. `ran`: until it was killed."""
    said = max(failures, key=lambda it: (it.last_at, it.count)).message if failures else ""
    reason = said.partition(": ")[2]
    name, port = f"its {kind} probe", container.number_of(probe.port)
    evidence = f"Pod {pod.metadata.name}" + (f": {quoted(said)}" if said else " is not ready")

    def fault(mode: str, why: str, remedy: str) -> Fault:
        return Fault(
            "probes", mode, why, evidence, remedy, "Don't restart it: it would fail again."
        )

    listening = sorted({each.container_port for each in container.ports})
    code = int(found[1]) if (found := _STATUS.search(said)) else 0
    # A closed port refuses at once.
    is_slow = _SLOW.search(reason) and not _NO_ANSWER.search(reason)
    is_elsewhere = listening and port not in listening and not (400 <= code < 500 or is_slow)
    may_be_wrong = not _passes_elsewhere(cluster, app, pod, container.name, kind)
    if (
        may_be_wrong
        and probe.port
        and (port is None or is_elsewhere)
        and not _is_served(pod, container, probe, code)
    ):
        ports = some(list(map(str, listening))) or "no port of that name"
        why = f"{name} checks port {probe.port}, but the container listens on {ports}"
        return fault("probe on the wrong port", why, f"Point the {kind} probe at port {ports}.")
    if may_be_wrong and (speaks := _other_protocol(app, container, probe, said)):
        why = f"{name} uses the protocol {probe.protocol}, but port {port} speaks {speaks}"
        return fault("probe in the wrong protocol", why, f"Make the {kind} probe speak {speaks}.")
    if may_be_wrong and 400 <= code < 500 and code not in _OVERLOADED:
        why = f"{name} asks for the path {probe.path} on port {port}, and gets HTTP {code}"
        return fault("probe on the wrong path", why, "Point the probe at an open health endpoint.")
    is_hasty = ran is not None and ran.total_seconds() <= probe.patience + 35  # with its shutdown
    if is_hasty and (_NO_ANSWER.search(said) or not said):
        why = (
            f"{name} gives up too early, {probe.patience} s after the start and before it listens "
            f"(initialDelaySeconds {probe.initial_delay_seconds}, periodSeconds "
            f"{probe.period_seconds}, failureThreshold {probe.failure_threshold})"
        )
        remedy = "Give it time to start: add a startup probe, or raise the delay or the threshold."
        return replace(fault("probe too early", why, remedy), said=reason or why)
    if is_slow:
        limit = f", with a CPU limit of {cpu}" if (cpu := container.limit("cpu")) else ""
        why = f"it doesn't answer {name} within the timeout of {probe.timeout_seconds} s{limit}"
        remedy = "See whether it is overloaded or waits on something. If not, raise timeoutSeconds."
        return replace(fault("probe times out", why, remedy), certainty=PROBABLE, said=reason)
    why = f"{name} fails" + (f": {gist(reason, 110)}" if reason else "")
    remedy = "Read its log for why it doesn't answer, and check what the probe depends on."
    return replace(fault("probe failing", why, remedy), certainty=PROBABLE, said=reason or why)


def _passes_elsewhere(cluster: Snapshot, app: App, pod: Pod, name: str, kind: ProbeKind) -> bool:
    """In another pod with the same image, which has outlasted it."""
    ours = _as_written(app, pod, name)
    probe = ours.probes[kind]
    return any(
        (theirs := _as_written(app, other, name)).image == ours.image
        and theirs.probes.get(kind) == probe
        and cluster.has_waited(running.started_at + timedelta(seconds=probe.patience))
        for other in app.ready
        if other is not pod
        for status in other.containers
        if status.name == name and (running := status.state.running) and running.started_at
    )


def _is_served(pod: Pod, container: Container, probe: Probe, code: int) -> bool:
    """Ports need not be declared. One that gives an answer, or is a sidecar's, is not wrong."""
    is_rewritten = pod.spec.container(container.name) != container
    sidecars = (each for each in pod.spec.all_containers if each.name != container.name)
    theirs = {str(port.container_port) for each in sidecars for port in each.ports}
    return (code > 0 and not is_rewritten) or probe.port in theirs | container.ports_in_env


def _other_protocol(app: App, container: Container, probe: Probe, said: str) -> str | None:
    if probe.protocol in ("TCP", "exec"):
        return None
    port = container.number_of(probe.port)
    siblings = (it for it in container.probes.values() if container.number_of(it.port) == port)
    spoken = [it.protocol for it in siblings if it.protocol not in ("TCP", probe.protocol)]
    if heard := next((what for pattern, what in _MISHEARD if re.search(pattern, said)), None):
        return spoken[0] if spoken else heard
    if re.search("connection refused|statuscode: (?!500)|responded with", said):
        return None
    # By convention, a port's name starts with its protocol.
    names = [each.name for each in container.ports if each.container_port == port]
    exposed = (each for service in app.services for each in service.spec.ports)
    names += [
        it.app_protocol or it.name for it in exposed if container.number_of(it.target) == port
    ]
    named = {"grpc": "gRPC", "http": "HTTP", "https": "HTTPS", "redis": "Redis"}
    by_name = {named.get(each.removeprefix("tcp-").partition("-")[0]) for each in names} - {None}
    if not spoken and by_name and probe.protocol not in by_name and not _STATUS.search(said):
        spoken = sorted(map(str, by_name))
    return spoken[0] if spoken else None
