"""Each link of the chain, broken alone in a healthy shop."""

import re
from contextlib import aclosing
from copy import deepcopy

import pytest

from integrations.kubernetes import addresses, chain, descriptions, events, focus
from integrations.kubernetes.chain.fault import NOTEWORTHY, gist
from integrations.kubernetes.chain.telling_lines import complaint
from integrations.protocol.context import (
    UNREAD,
    DescribeWorkloads,
    ListClusterEvents,
    ListClusterFaults,
)
from integrations.protocol.questions import ListCalls, ListPlacements
from integrations.protocol.telemetry import LogLine
from tests.integrations.kubernetes.staged import SHOP, WINDOW, Staged, ago, condition, env

UNBOUND = "pod has unbound immediate PersistentVolumeClaims."
REFUSED = 'Get "http://10.1.0.1:8080/": dial tcp 10.1.0.1:8080: connect: connection refused'
JAVA = """INFO starting
ERROR Application run failed
org.acme.BeanException: no bean
\tat org.acme.Main.run(Main.java:1)
Caused by: org.postgresql.util.PSQLException: The connection attempt failed.
Caused by: java.net.ConnectException: Connection refused
\t... 60 common frames omitted
INFO shutting down"""
PYTHON = """Traceback (most recent call last):
  File "app.py", line 1, in <module>
    os.environ["REGION"]
KeyError: 'REGION'"""


@pytest.fixture
def shop():
    return Staged()


async def causes(shop):
    return [each for each in await shop.faults() if each.certainty > NOTEWORTHY]


async def assert_cause(shop, words, service="cart"):
    (fault,) = await causes(shop)
    assert (fault.service, words in fault.cause) == (service, True), fault.cause
    assert len(fault.cause) <= 185, "a card's title has no room for it"
    return fault


async def test_a_healthy_shop_with_old_warnings_has_no_fault(shop):
    refusal = 'Error creating: pods "x" is forbidden: serviceaccount "default" not found'
    shop.event(refusal, "FailedCreate", "ReplicaSet", "cart-5d9", last=590)
    shop.event(f"Readiness probe failed: {REFUSED}", "Unhealthy", last=585)
    shop.event("MountVolume.SetUp failed for volume", "FailedMount", last=595)
    died = {"terminated": {"exitCode": 1, "startedAt": ago(595), "finishedAt": ago(594)}}
    shop.pods["cart"]["status"]["containerStatuses"][0] |= {"restartCount": 3, "lastState": died}
    shop.services["cart"]["spec"]["ports"].append({"port": 9090, "targetPort": "metrics"})
    shop.add("resourcequotas", "snug", status={"hard": {"pods": "2"}, "used": {"pods": "2"}})
    assert await shop.faults() == []


async def test_a_pod_that_is_still_starting_is_no_fault(shop):
    shop.container()["readinessProbe"] = {"httpGet": {"port": 8080}, "initialDelaySeconds": 10}
    shop.unready(state={"running": {"startedAt": ago(50)}})
    shop.event(f"Readiness probe failed: {REFUSED}", "Unhealthy")
    assert await shop.faults() == []


async def test_no_replicas_is_a_fault_unless_others_serve(shop):
    shop.without_pods()
    shop.deployments["cart"]["spec"]["replicas"] = 0
    await assert_cause(shop, "cart is scaled to 0 replicas, so Service cart has no endpoints")
    other = Staged()
    other.without_pods()
    other.deployments["cart"]["spec"]["replicas"] = 0
    other.add(
        "pods",
        "green",
        labels={"app": "cart"},
        **{k: other.pods["web"][k] for k in ("spec", "status")},
    )
    assert await other.faults() == []


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ('serviceaccount "cart" not found', "its service account cart does not exist"),
        ('violates PodSecurity "restricted": runAsNonRoot != true', "runAsNonRoot != true"),
        ("exceeded quota: q, requested: pods=1, used: pods=4, limited: pods=4", "quota q is exc"),
    ],
)
async def test_the_refusal_that_still_holds_is_the_one_told(shop, message, words):
    shop.without_pods()
    start = 'Error creating: pods "cart-5d9-x" is forbidden: '
    shop.event(start + message, "FailedCreate", "ReplicaSet", "cart-5d9", last=60)
    shop.event(
        f'{start}serviceaccount "default" not found', "FailedCreate", "ReplicaSet", "cart-5d9"
    )
    await assert_cause(shop, words)


async def test_one_quota_that_starves_several_is_one_fault(shop):
    for name in ("web", "cart"):
        shop.without_pods(name)
    shop.add("resourcequotas", "q", status={"hard": {"pods": "0"}, "used": {"pods": "0"}})
    fault = await assert_cause(shop, "quota q is used up (pods 0 of 0)", "shop")
    assert set(fault.victims) == {"web", "cart"}


async def test_silence_points_at_the_control_plane(shop):
    shop.pending("")
    await assert_cause(shop, "no attempt is made to schedule them", "kube-scheduler")
    other = Staged()
    other.node("boss", **{"node-role.kubernetes.io/control-plane": ""})
    other.without_pods()
    await assert_cause(other, "kube-controller-manager on node boss is not working", "boss")


def affinity(value):
    terms = [{"matchExpressions": [{"key": "disk", "operator": "In", "values": [value]}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return {"nodeAffinity": required}


@pytest.mark.parametrize(
    ("demands", "nodes", "words"),
    [
        (
            {"nodeSelector": {"disk": "ssd"}},
            {},
            "matches no node; the nodes have disk=hdd",
        ),
        ({"affinity": affinity("ssd")}, {}, "node affinity disk=ssd matches no node"),
        ({"affinity": affinity("hdd")}, {"unschedulable": True}, "is cordoned"),
        ({}, {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}, "the taint gpu:NoSchedule"),
        ({"schedulingGates": [{"name": "budget"}]}, {}, "the gate budget holds it"),
        ({}, {}, "2 node(s) had a reason from the future"),
    ],
)
async def test_a_pending_pod_is_set_against_the_nodes(shop, demands, nodes, words):
    boss = shop.node("boss", **{"node-role.kubernetes.io/control-plane": ""})
    boss["spec"]["taints"] = [{"key": "control-plane", "effect": "NoSchedule"}]
    for node in shop.workers:
        node["spec"] |= nodes
    shop.pending("2 node(s) had a reason from the future. preemption: not helpful", **demands)
    assert "preemption" not in (await assert_cause(shop, words)).evidence


@pytest.mark.parametrize(
    ("cpu", "words"),
    [("6", "the largest node that it may run on has 4 CPU"), ("3500m", "3.5 CPU, and no")],
)
async def test_a_request_is_set_against_the_room(shop, cpu, words):
    shop.container()["resources"] = {"requests": {"cpu": cpu}}
    shop.pending("2 Insufficient cpu.")
    await assert_cause(shop, words)


@pytest.mark.parametrize(
    ("claim", "volume", "words"),
    [
        ({"storageClassName": "fast"}, {}, "the storage class fast, which does not exist"),
        (
            {"accessModes": ["ReadWriteMany"]},
            {},
            "ReadWriteMany, but volume disk offers ReadWriteO",
        ),
        ({"resources": {"requests": {"storage": "2Gi"}}}, {}, "2Gi, but volume disk has a capa"),
        ({"selector": {"matchLabels": {"a": "b"}}}, {}, "selector a=b doesn't match"),
        ({}, {"claimRef": {"name": "old", "namespace": "shop"}}, "already bound to the claim old"),
        (None, {}, "its volume claim data does not exist"),
    ],
)
async def test_a_claim_is_set_against_the_volumes(shop, claim, volume, words):
    once = {"accessModes": ["ReadWriteOnce"]}
    shop.add("persistentvolumes", "disk", spec=once | {"capacity": {"storage": "1Gi"}} | volume)
    if claim is not None:
        shop.add("persistentvolumeclaims", "data", spec=once | claim, status={"phase": "Pending"})
    shop.pending(UNBOUND, volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}])
    await assert_cause(shop, words)


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("ghcr.io/acme/cart:v1: not found", "has no image of that name and tag"),
        ("failed to authorize: 401 Unauthorized", "or needs a pull secret"),
        ('Head "https://ghcr.io/v2/": dial tcp: lookup ghcr.io: no such host', "resolve the reg"),
        ("the moon is in the wrong phase", "the moon is in the wrong phase"),
    ],
)
async def test_a_failed_pull_is_told_past_the_routine_back_off(shop, reason, words):
    image = '"ghcr.io/acme/cart:v1"'
    shop.waiting("ImagePullBackOff", f"Back-off pulling image {image}")
    shop.event(f"Failed to pull image {image}: failed to resolve reference {image}: {reason}")
    shop.event(f"Back-off pulling image {image}", "BackOff", last=5, type="Normal")
    await assert_cause(shop, words)


@pytest.mark.parametrize(
    ("reason", "message", "words"),
    [
        ("CreateContainerConfigError", 'secret "db" not found', "the Secret db that it needs"),
        ("CreateContainerConfigError", "couldn't find key url in ConfigMap shop/c", "no key url"),
        ("ContainerCreating", 'MountVolume.SetUp failed: configmap "c" not found', "ConfigMap c"),
        ("ContainerCreating", "Multi-Attach error for volume v", "can't mount a volume: Multi"),
        ("ContainerCreating", "container init was OOM-killed", "runs out of memory"),
        ("NeverSeenBefore", "the flux capacitor is cold", "the flux capacitor is cold"),
    ],
)
async def test_what_keeps_a_container_from_starting(shop, reason, message, words):
    shop.waiting(reason)
    shop.event(message)
    await assert_cause(shop, words)


@pytest.mark.parametrize(
    ("log", "ending", "words"),
    [
        (JAVA, {}, "can't connect to PostgreSQL at the host and port that it is given"),
        (PYTHON, {}, "with exit code 1: “KeyError: 'REGION'”"),
        ("panic: nil map\n\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:3", {}, "panic: nil map"),
        ("open /data/db: permission denied", {}, "its volume data at /data is mounted read-only"),
        ("listen tcp :9090: bind: address already in use", {}, "sidecar proxy also listens on"),
        ("INFO loading", {}, "logs no error. Its last line is: “INFO loading”"),
        ("FATAL: password authentication failed", {}, "refuses its login"),
        ("", {"reason": "OOMKilled", "exitCode": 137}, "OOM-killed: its memory limit is 64Mi"),
        ("", {"exitCode": 0}, "keeps exiting with exit code 0, and no log"),
    ],
)
async def test_a_crash_is_explained_by_its_telling_line(shop, log, ending, words):
    mount = {"name": "data", "mountPath": "/data", "readOnly": True}
    shop.container().update(volumeMounts=[mount], resources={"limits": {"memory": "64Mi"}})
    shop.spec()["containers"].append({"name": "proxy", "ports": [{"containerPort": 9090}]})
    shop.crashing(log, **ending)
    await assert_cause(shop, words)


@pytest.mark.parametrize(
    ("probe", "failure", "words"),
    [
        (
            {"httpGet": {"port": 8081}},
            REFUSED,
            "port 8081, but the container listens on 8080",
        ),
        ({"httpGet": {"port": 8080, "path": "/up?key=1"}}, "statuscode: 404", "path /up on port"),
        ({"grpc": {"port": 8080}}, "failed to connect service", "gRPC, but port 8080 speaks HTTP"),
        (
            {"httpGet": {"port": "http", "scheme": "HTTPS"}},
            "HTTP response to HTTPS client",
            "plain",
        ),
        ({"httpGet": {"port": 8080}}, "context deadline exceeded", "within the timeout of 1 s"),
        ({"httpGet": {"port": 8081}}, "context deadline exceeded", "within the timeout of 1 s"),
        ({"httpGet": {"port": 8081}}, "statuscode: 503", "probe fails: statuscode: 503"),
        ({"httpGet": {"port": 8080}}, "statuscode: 429", "probe fails: statuscode: 429"),
    ],
)
async def test_a_failing_probe_is_set_against_the_ports(shop, probe, failure, words):
    shop.container()["readinessProbe"] = probe
    shop.unready()
    shop.event(f"Readiness probe failed: {failure}", "Unhealthy")
    await assert_cause(shop, words)


@pytest.mark.parametrize(
    ("probe", "failure"),
    [({"port": 8081}, REFUSED), ({"port": 8080, "scheme": "HTTPS"}, "context deadline exceeded")],
)
async def test_a_probe_that_another_pod_passes_is_not_set_wrongly(shop, probe, failure):
    shop.container()["readinessProbe"] = {"httpGet": probe}
    twin = deepcopy(shop.pods["cart"])
    twin["metadata"] |= {"name": "cart-5d9-y", "uid": "y"}
    shop.objects.append(("pods", twin))
    shop.unready()
    shop.event(f"Readiness probe failed: {failure}", "Unhealthy")
    (fault,) = await causes(shop)
    assert fault.mode in ("probe failing", "probe times out")


async def test_a_program_that_dies_before_its_probe_could_give_up_has_crashed(shop):
    shop.container()["livenessProbe"] = {"tcpSocket": {"port": 8080}}
    shop.crashing("panic: no region is set", exitCode=2)
    shop.event(f"Liveness probe failed: {REFUSED}", "Unhealthy", count=4)
    await assert_cause(shop, "panic: no region is set")


async def test_a_probes_error_is_quoted_without_the_bytes_that_it_got(shop):
    shop.container()["readinessProbe"] = {"httpGet": {"port": 8080}}
    shop.unready()
    reply = '"' + r"\x00\x00\x04\b" * 40 + '"'
    shop.event(f'Readiness probe failed: Get "/": malformed HTTP response {reply}', "Unhealthy")
    fault = await assert_cause(shop, "speaks gRPC or HTTP/2")
    assert fault.evidence.endswith("malformed HTTP response (binary data)”")


async def test_a_liveness_probe_that_gives_no_time_to_start(shop):
    shop.container()["livenessProbe"] = {"tcpSocket": {"port": 8080}, "periodSeconds": 1}
    shop.crashing("INFO loading", exitCode=143)
    shop.event(f"Liveness probe failed: {REFUSED}", "Unhealthy", count=9)
    await assert_cause(shop, "gives up too early, 3 s after the start")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"selector": {"app": "kart"}}, "asks for app=kart, but the pods of cart have app=cart"),
        ({"selector": {"app": "cart", "role": "leader"}}, "cart have no label role"),
        ({"ports": [{"port": 80, "targetPort": 8081}]}, "port 8081, but cart listens on 8080"),
        ({"ports": [{"port": 80, "targetPort": "grpc"}]}, "has no port of that name"),
        ({"ports": [{"port": 80, "targetPort": 8080, "protocol": "UDP"}]}, "cart listens on TCP"),
    ],
)
async def test_a_service_is_set_against_its_pods(shop, change, words):
    shop.services["cart"]["spec"] |= change
    await assert_cause(shop, words)


async def test_an_ingress_is_set_against_its_service(shop):
    path = {"path": "/cart", "backend": {"service": {"name": "cart", "port": {"number": 8080}}}}
    shop.add(
        "ingresses", "door", spec={"rules": [{"host": "shop.test", "http": {"paths": [path]}}]}
    )
    await assert_cause(shop, "routes shop.test/cart to port 8080 of Service cart, which offers 80")


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        (env(CART_ADDR="carts:80"), "no Service carts exists; there is cart"),
        (env(CART_URL="http://u:hunter2@cart.shop.svc:81/a"), "but Service cart offers port 80"),
        (env(CART_HOST="cart", CART_PORT="81"), "CART_HOST says cart:81"),
    ],
)
async def test_an_address_is_set_against_the_services(shop, variables, words):
    shop.container("web")["env"] = variables
    assert "hunter2" not in str(await assert_cause(shop, words, "web"))


async def test_a_name_that_is_no_service_counts_once_the_caller_complains(shop):
    shop.log("ERROR dial tcp: lookup assistant on 10.0.0.10:53: no such host", "web")
    await assert_cause(shop, "no Service assistant exists", "web")


async def test_a_missing_service_is_its_workloads_fault_or_the_quotas(shop):
    shop.remove(shop.services["cart"])
    full = {"services": "1"}
    shop.add("resourcequotas", "q", status={"hard": full, "used": full})
    await assert_cause(shop, "its Service does not exist: quota q is used up")


async def test_a_pod_with_a_dns_server_of_its_own(shop):
    shop.spec().update(dnsPolicy="None", dnsConfig={"nameservers": ["10.9.9.9"]})
    shop.crashing("java.net.UnknownHostException: db")
    await assert_cause(shop, "dnsPolicy None sends its lookups to 10.9.9.9")


@pytest.mark.parametrize(
    ("caller", "port", "is_blocked"),
    [("web", 8080, False), ("web", "http", False), ("web", 80, True), ("mail", 8080, True)],
)
async def test_a_policy_is_set_against_the_callers(shop, caller, port, is_blocked):
    rule = {"from": [{"podSelector": {"matchLabels": {"app": caller}}}], "ports": [{"port": port}]}
    selected = {"podSelector": {"matchLabels": {"app": "cart"}}}
    shop.add("networkpolicies", "wall", spec=selected | {"ingress": [rule]})
    blocked = ["the network policy wall blocks traffic from web to cart on port 8080"]
    assert [each.cause for each in await causes(shop)] == blocked * is_blocked


@pytest.mark.parametrize("opened", ["UDP", "TCP"])
async def test_a_policy_is_judged_in_the_protocol_of_the_service(shop, opened):
    for port in (*shop.services["cart"]["spec"]["ports"], *shop.container()["ports"]):
        port["protocol"] = "UDP"
    rule = {"ports": [{"port": 8080, "protocol": opened}]}
    shop.add("networkpolicies", "wall", spec={"ingress": [rule]})
    assert len(await causes(shop)) == (opened == "TCP")


async def test_a_dead_node_outranks_its_pods(shop):
    shop.workers[0]["status"]["conditions"] = [condition("Ready", "Unknown")]
    shop.crashing("panic: oh")
    fault = await assert_cause(shop, "its kubelet has stopped reporting", "worker-1")
    assert set(fault.victims) == {"web", "cart"}


async def test_a_dead_node_that_runs_none_of_it_is_no_cause(shop):
    shop.workers[1]["status"]["conditions"] = [condition("Ready", "Unknown")]
    shop.app("agent", "tools", node="worker-2")
    assert await causes(shop) == []


async def test_workloads_that_fail_alike_on_one_node_point_at_it(shop):
    for name in ("web", "cart"):
        shop.waiting("ContainerCreating", name=name)
        shop.event(f"Failed to create sandbox {name}: cni: no addresses", name=f"{name}-5d9-x")
    await assert_cause(shop, "node worker-1 can't start pods", "worker-1")


async def test_a_caller_that_crashes_for_want_of_its_callee_is_a_victim(shop):
    shop.waiting("CreateContainerConfigError", 'secret "db" not found')
    shop.crashing("dial tcp 10.0.0.9:80: connect: connection refused", "web")
    assert (await assert_cause(shop, "Secret db")).victims == ("web",)


async def test_a_caller_that_crashes_in_its_own_words_is_not(shop):
    shop.waiting("CreateContainerConfigError", 'secret "db" not found')
    shop.crashing(PYTHON, "web")
    assert {each.service for each in await causes(shop)} == {"web", "cart"}


async def test_a_full_server_is_blamed_though_it_is_ready(shop):
    shop.crashing("FATAL: sorry, too many clients already", "web")
    shop.log("FATAL: sorry, too many clients already")
    await assert_cause(shop, "cart has too many connections")


async def test_an_autoscaler_at_its_maximum(shop):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "cart"}, "maxReplicas": 1}
    status = {"conditions": [condition("ScalingLimited", True, reason="TooManyReplicas")]}
    shop.add("horizontalpodautoscalers", "cart", spec=spec | {"minReplicas": 0}, status=status)
    await assert_cause(shop, "its autoscaler is at its maximum of 1")


async def test_a_failed_job_is_a_cause_only_of_its_own_alert():
    def with_a_failed_job():
        shop, failed = Staged(), condition("Failed", True, message="Job was active too long")
        template = {"spec": {"containers": [{"name": "backup"}]}}
        shop.add(
            "jobs", "backup-29000000", spec={"template": template}, status={"conditions": [failed]}
        )
        return shop

    assert await causes(with_a_failed_job()) == []
    (fault,) = await with_a_failed_job().faults(near="backup")
    assert (fault.cause, fault.certainty) == ("the job backup failed: Job was active too long", 0.9)


async def test_what_the_role_does_not_grant_is_named_and_never_taken_for_missing(shop):
    shop.denied = {"services", "jobs", "networkpolicies", "configmaps", "nodes"}
    shop.crashing(PYTHON)
    crash, unread = await shop.faults()
    assert (crash.mode, unread.link) == ("crashing", UNREAD)
    assert "jobs, networkpolicies, nodes, services" in unread.cause


async def test_a_fault_that_began_later_is_not_told(shop):
    shop.services["cart"]["spec"]["selector"] = {"app": "kart"}
    shop.services["cart"]["metadata"]["managedFields"] = [{"time": ago(-60)}]
    assert await shop.faults() == []


async def test_a_pod_that_was_replaced_later_is_not_taken_for_one_never_made(shop):
    shop.pods["cart"]["metadata"]["creationTimestamp"] = ago(-60)
    assert await shop.faults() == []


async def test_a_scaling_to_zero_that_came_later_is_not_told(shop):
    shop.without_pods()
    shop.deployments["cart"]["spec"]["replicas"] = 0
    shop.deployments["cart"]["metadata"]["managedFields"] = [
        {"time": ago(-60), "subresource": "status"}
    ]
    assert await shop.faults() == []


async def test_of_a_large_cluster_only_the_near_and_the_short_are_read(shop, monkeypatch):
    monkeypatch.setattr(focus, "FEW_PODS", 1)
    for name in ("idle", "sick"):
        shop.app(name, "other")
    shop.crashing(PYTHON, "sick")
    await assert_cause(shop, "KeyError", "sick")
    read = {params["labelSelector"] for path, params in shop.asked if path.endswith("/pods")}
    assert read == {"app=web", "app=cart", "app=sick"}


@pytest.mark.parametrize(
    ("kind", "read"),
    [
        (ListClusterFaults, lambda api, question: chain.list_faults(api, False, question)),
        (ListClusterEvents, events.list_events),
        (ListPlacements, focus.list_placements),
    ],
)
async def test_an_alert_with_no_namespace_reads_only_its_service_s(shop, monkeypatch, kind, read):
    monkeypatch.setattr(focus, "FEW_PODS", 2)
    for name in ("idle", "other"):
        shop.app(name, "other")
    async with aclosing(shop):
        await read(shop, kind(window=WINDOW, near=("web",)))
    pods = [(path, params) for path, params in shop.asked if path.endswith("/pods")]
    assert pods == [("/api/v1/namespaces/shop/pods", {"limit": "250"})]


async def test_links_come_from_variables_and_config_maps_and_no_secret_is_described(shop):
    shop.app("db", "data")
    shop.add("configmaps", "settings", data={"DB": "postgres://u:hunter2@db.data:80/shop"})
    variables = env(POOL="5", PASSWORD="web:80", PAY="https://pay.example.com", LISTEN="web:80")
    shop.container().update(envFrom=[{"configMapRef": {"name": "settings"}}], env=variables)
    async with aclosing(shop):
        calls = await addresses.list_calls(shop, ListCalls(window=WINDOW, scope=SHOP))
        question = DescribeWorkloads(window=WINDOW, scope=SHOP, services=("cart",))
        (described,) = (await descriptions.describe(shop, question)).records
    assert {(it.caller, it.callee) for it in calls.records} == {("web", "cart"), ("cart", "db")}
    assert (
        "cart variables: POOL=5, PASSWORD, PAY=https://pay.example.com, LISTEN=web:80"
        in described.details
    )
    assert "set to call db.data:80 by DB in ConfigMap settings" in described.details
    assert "hunter2" not in str(described)
    assert not any("secrets" in path for path, _ in shop.asked)


def test_a_long_message_keeps_its_reason():
    layers = "".join(f"failed to do step {number} of the work: " for number in range(20))
    said = gist(f"Failed to create pod sandbox: {layers}no addresses are left", 100)
    assert said.startswith("Failed to create pod sandbox … ")
    assert said.endswith("no addresses are left")
    assert len(said) <= 100


def test_a_quoted_complaint_reaches_its_reason():
    line = 'lookup db on 10.0.0.9:53: read udp 172.20.1.142:34604->10.255.3.254:53: i/o timeout"{a}'
    log = [LogLine(time=1, service="cart", message=line)]
    assert complaint(log, re.compile(r"lookup db on \S+:53"), 0).endswith("i/o timeout")
