"""On a real API server and real controllers, with the shipped RBAC and nothing more."""

import asyncio
import json
import socket
import sys
import time
from contextlib import aclosing, suppress
from datetime import UTC, datetime, timedelta
from unittest.mock import AsyncMock

import pytest

from backtests.freezing import inquiry_of
from backtests.live import service_inquiry
from incidents.values.scope import Scope
from incidents.values.window import Window
from integrations.cases import load_case
from integrations.cases.freezing import freeze
from integrations.kubernetes import api, rollouts, signing_in
from integrations.kubernetes.argocd import ArgoCdSettings
from integrations.kubernetes.source import KubernetesSettings
from integrations.protocol.context import ListClusterEvents, ListWorkloads
from integrations.protocol.questions import (
    ListCalls,
    ListChanges,
    ListPlacements,
    ListServices,
    ReadLogs,
)
from integrations.protocol.source import SourceError
from investigations.engine.wave import investigate
from investigations.settings import EngineSettings
from tests.integrations.kubernetes import argo_objects as argo
from tests.response.test_reconcile import until
from tests.servers.helm import IMAGE, helm, operator_definitions
from tests.servers.kubernetes import kubernetes, service, stamp, workload
from tests.servers.process import eventually

TRACEBACK = 'ERROR no order\nTraceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1'


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with kubernetes(tmp_path_factory.mktemp("kubernetes")) as running:
        running.node("worker-1")
        yield running


@pytest.fixture
def shop(cluster):
    return cluster.namespace()


@pytest.fixture
def ask(cluster, shop):
    async def ask(kind, settings=(), source=KubernetesSettings, since=None, **fields):
        now = datetime.now(UTC)
        window = Window(start=since or now - timedelta(hours=1), end=now)
        given = {"kubeconfig": cluster.kubeconfig, "namespaces": [shop]} | dict(settings)
        async with source(**given).open("cluster") as opened:
            return await opened.ask(kind(window=window, **fields))

    return ask


def ago(minutes):
    return (datetime.now(UTC) - timedelta(minutes=minutes)).replace(microsecond=0)


def next_second():
    """Kubernetes keeps whole seconds."""
    time.sleep(1.01 - time.time() % 1)
    return ago(0)


def crashed(reason, code, at):
    ending = {"reason": reason, "exitCode": code, "finishedAt": stamp(at)}
    return {"restartCount": 3, "lastState": {"terminated": ending}}


async def test_a_rollout_says_what_differs_and_keeps_secrets_back(cluster, shop, ask):
    def env(size, password):
        return [{"name": "POOL", "value": size}, {"name": "DB_PASSWORD", "value": password}]

    limits = {"limits": {"memory": "512Mi"}}
    cluster.deploy(shop, workload("cart", "acme/cart:v1", env=env("50", "old"), resources=limits))
    began = next_second()
    built = {
        "org.opencontainers.image.source": "https://git.example/acme/cart",
        "org.opencontainers.image.revision": "3f2a1c9",
    }
    cluster.change(
        *(shop, "cart"),
        image="acme/cart:v2",
        env=env("5", "swordfish"),
        resources={"limits": {"memory": "128Mi"}},
        annotations=built,
    )
    settings = {"workload_url": "https://dash.example/{namespace}/{kind}/{name}", "context": "test"}
    answer = await ask(ListChanges, settings, since=began)
    (change,) = answer.records
    assert (change.kind, change.version, change.previous_version) == ("deploy", "v2", "v1")
    assert change.details[:5] == (
        "revision 2",
        "image cart:v1 → cart:v2",
        "env POOL 50 → 5",
        "env DB_PASSWORD changed",
        "limits.memory 512Mi → 128Mi",
    )
    assert "swordfish" not in change.model_dump_json()
    assert (change.repository, change.commit) == ("https://git.example/acme/cart", "3f2a1c9")
    assert change.url == f"https://dash.example/{shop}/deployment/cart"
    assert "acme/cart:v2" in cluster.shell(answer.query, cluster.kubeconfig)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
async def test_a_rollback_has_its_own_time_and_a_restart_says_so(cluster, shop, ask, kind):
    def rollout(verb):
        began = next_second()
        cluster.shell(f"kubectl --namespace {shop} rollout {verb} {kind.lower()}/cart")
        cluster.settle(shop, "cart", kind)
        return began

    cluster.deploy(shop, workload("cart", "cart:v1", kind))
    if kind == "Deployment":
        cluster.run_pod(shop, cluster.pods(shop, "cart")[0], "worker-1", "cart")
    next_second()
    cluster.change(shop, "cart", kind, image="cart:v2")
    undone = rollout("undo")
    (rollback,) = (await ask(ListChanges, since=undone)).records
    assert (rollback.version, rollback.previous_version) == ("v1", "v2")
    assert rollback.details[0] == "revision 3 (a rollback)"

    rollout("restart")
    changes = (await ask(ListChanges)).records
    assert [change.version for change in changes] == ["v1", "v2", "v1", None]
    assert changes[2].at == rollback.at
    assert (changes[3].kind, changes[3].details) == ("restart", ("revision 4",))


async def test_a_rollback_that_left_no_time_is_left_out_and_that_is_said(cluster, shop, ask):
    cluster.deploy(shop, workload("cart", "cart:v1", replicas=0))
    for image in ("cart:v2", "cart:v1", "cart:v3"):
        cluster.change(shop, "cart", image=image)
    answer = await ask(ListChanges)
    versions = [(change.previous_version, change.version) for change in answer.records]
    assert (versions, answer.partial) == ([(None, "v1"), ("v1", "v2"), ("v1", "v3")], True)


async def test_scaling_is_no_rollout_and_shows_in_the_workload(cluster, shop, ask):
    cluster.deploy(shop, workload("cart-api", "cart:v1"))
    began = next_second()
    cluster.shell(f"kubectl --namespace {shop} scale deployment/cart-api --replicas=3")
    pod = cluster.pods(shop, "cart-api", 3)[0]
    cluster.run_pod(shop, pod, "worker-1", "cart-api")
    path = f"/apis/apps/v1/namespaces/{shop}/deployments/cart-api"
    eventually(lambda: cluster.request("GET", path)["status"].get("readyReplicas"))
    named = {"services": {"cart-api": "cart"}}
    assert not (await ask(ListChanges, since=began)).records
    (found,) = (await ask(ListWorkloads, named)).records
    assert (found.service, found.desired, found.ready, found.revision) == ("cart", 3, 1, "1")
    (placed,) = (await ask(ListPlacements, named)).records
    assert (placed.service, placed.pod, placed.node) == ("cart", pod, "worker-1")


async def test_a_namespace_settles_namesakes_and_hides_no_other_service(cluster, shop, ask):
    other, staging = cluster.namespace(), cluster.namespace(f"{shop}-staging")
    for namespace, name in ((shop, "cart"), (other, "cart"), (other, "db"), (staging, "mail")):
        cluster.deploy(namespace, workload(name, "image:1", replicas=0))
    settings = {"namespaces": [shop, other, staging], "scope": {"cluster": "eu"}}
    changes = (await ask(ListChanges, settings, scope=Scope(namespace=shop))).records
    assert {(it.service, it.scope.namespace) for it in changes} == {("cart", shop), ("db", other)}
    assert not (await ask(ListChanges, settings, scope=Scope(cluster="us"))).records
    assert len((await ask(ListServices, settings)).records) == 4


async def test_trouble_is_read_from_events_pods_and_nodes(cluster, shop, ask):
    cluster.deploy(shop, workload("cart", "cart:v1", replicas=3))
    killed, pending, old = cluster.pods(shop, "cart", 3)
    died, looping = ago(2), {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 40s"}}
    status = {"ready": False, "state": looping, **crashed("OOMKilled", 137, died)}
    cluster.run_pod(shop, killed, "worker-1", "cart", **status)
    cluster.run_pod(shop, old, "worker-1", "cart", **crashed("Error", 1, ago(600)))
    stuck = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    cluster.stage(shop, pending, {"conditions": [stuck | {"lastTransitionTime": stamp(ago(90))}]})
    down = {"type": "Ready", "status": "Unknown", "lastTransitionTime": stamp(ago(5))}
    cluster.node("worker-2", [down, {"type": "DiskPressure", "status": "False"}])
    event = {
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "metadata": {"name": "probe"},
        "regarding": {"kind": "Pod", "name": "cart-5d9f7c-gone1", "namespace": shop},
        "eventTime": f"{ago(3):%Y-%m-%dT%H:%M:%S.%fZ}",
        "series": {"count": 7, "lastObservedTime": f"{ago(1):%Y-%m-%dT%H:%M:%S.%fZ}"},
        "type": "Warning",
        "reason": "Unhealthy",
        "action": "Probe",
        "note": "probe failed",
        "reportingController": "kubelet",
        "reportingInstance": "worker-1",
    }
    cluster.create(event, shop)
    answer = await ask(ListClusterEvents)
    warnings = {each.reason: each for each in answer.records if each.warning}
    assert {reason: (each.service, each.object) for reason, each in warnings.items()} == {
        "OOMKilled": ("cart", f"pod/{killed}"),
        "CrashLoopBackOff": ("cart", f"pod/{killed}"),
        "Unschedulable": ("cart", f"pod/{pending}"),
        "Unhealthy": ("cart", "pod/cart-5d9f7c-gone1"),
        "NodeNotReady": ("worker-2", "node/worker-2"),
    }
    assert (warnings["OOMKilled"].at, warnings["Unhealthy"].count) == (died, 7)
    assert {each.service for each in answer.records if not each.warning} == {"cart"}
    assert "OOMKilled" in cluster.shell(answer.query, cluster.kubeconfig)


async def test_logs_come_from_pods_in_trouble_or_named_and_are_bounded(cluster, shop, ask):
    now, logs = time.time(), cluster.kubelet.logs
    for name in ("cart", "mail"):
        cluster.deploy(shop, workload(name, "image:1"))
    (cart,), (mail,) = cluster.pods(shop, "cart"), cluster.pods(shop, "mail")
    cluster.run_pod(shop, cart, "worker-1", "cart", **crashed("Error", 1, ago(1)))
    cluster.run_pod(shop, mail, "worker-1", "mail")
    logs[shop, cart, "cart", True] = [(now - 7200, "long ago"), (now - 70, TRACEBACK)]
    logs[shop, cart, "cart", False] = [(now - 50, "INFO started")]
    logs[shop, mail, "mail", False] = [(now - 60 + n / 1000, f"sent {n}") for n in range(5000)]

    answer = await ask(ReadLogs, limit=100)
    assert [line.message for line in answer.records] == [TRACEBACK, "INFO started"]
    assert mail not in {request[1] for request in cluster.kubelet.requests}
    assert "KeyError" in cluster.shell(answer.query, cluster.kubeconfig)

    assert not (await ask(ReadLogs, limit=100, services=("cart",))).partial
    answer = await ask(ReadLogs, limit=100, services=("mail",))
    assert answer.partial
    assert [line.message for line in answer.records] == [f"sent {n}" for n in range(4900, 5000)]

    del logs[shop, cart, "cart", True]
    answer = await ask(ReadLogs, limit=100, services=("cart",))
    assert (len(answer.records), answer.partial) == (1, True)


def a_shop(cluster, shop):
    """web calls cart, by an address in a ConfigMap."""
    cluster.shell(f"kubectl -n {shop} create configmap settings --from-literal=CART_ADDR=cart:80")
    settings, ports = [{"configMapRef": {"name": "settings"}}], [{"containerPort": 8080}]
    for name, more in (("web", {"envFrom": settings}), ("cart", {})):
        cluster.deploy(shop, workload(name, f"{name}:v1", ports=ports, **more))
        cluster.create(service(name), shop)
        cluster.roll_out(shop, name)


async def diagnosed(cluster, shop, kubeconfig=None, keep_in=None):
    settings = KubernetesSettings(kubeconfig=kubeconfig or cluster.kubeconfig, namespaces=[shop])
    async with settings.open("cluster") as source:
        inquiry = service_inquiry("web", Scope(namespace=shop), [source], datetime.now(UTC))
        if keep_in:
            await freeze([source], inquiry.alerts, inquiry.as_of, keep_in)
        return await investigate(inquiry, EngineSettings())


async def test_what_the_real_controllers_produce_is_explained(cluster, shop, ask, tmp_path):
    def kubectl(words):
        return cluster.shell(f"kubectl --namespace {shop} {words}")

    a_shop(cluster, shop)
    healthy = await diagnosed(cluster, shop)
    assert healthy.hypothesis is None

    kubectl("set selector service cart app=kart")
    found = await diagnosed(cluster, shop, keep_in=tmp_path / "case")
    assert "asks for app=kart, but the pods of cart have app=cart" in found.hypothesis.cause
    assert (found.hypothesis.change, found.confidence > 0.6) == (None, True)
    assert "app=kart" in cluster.shell(found.hypothesis.next_check)
    replayed = await investigate(inquiry_of(load_case(tmp_path / "case")), EngineSettings())
    assert replayed.hypothesis.cause == found.hypothesis.cause
    kubectl("set selector service cart app=cart")

    kubectl("scale deployment cart --replicas=0")
    eventually(lambda: "cart-" not in kubectl("get pods"), 60)
    assert "cart is scaled to 0 replicas" in (await diagnosed(cluster, shop)).hypothesis.cause

    kubectl("create quota snug --hard=pods=1")
    eventually(lambda: "1/1" in kubectl("get quota"), 60)
    kubectl("scale deployment cart --replicas=1")
    eventually(lambda: "ReplicaFailure" in kubectl("get deployment cart -o yaml"), 60)
    hypothesis = (await diagnosed(cluster, shop)).hypothesis
    assert "quota snug is exceeded, with pods at 1 of 1" in hypothesis.cause
    assert hypothesis.remedy.startswith("Raise the quota snug")


async def test_an_edited_config_map_is_a_change_and_a_link(cluster, shop, ask):
    a_shop(cluster, shop)
    assert [(it.caller, it.callee) for it in (await ask(ListCalls)).records] == [("web", "cart")]
    began = next_second()
    edit = {"data": {"CART_ADDR": "cart:81", "TOKEN": "hunter2"}}
    cluster.patch(f"/api/v1/namespaces/{shop}/configmaps/settings", edit)
    (change,) = (await ask(ListChanges, since=began)).records
    assert (change.service, change.summary) == ("web", "ConfigMap settings was edited")
    assert "CART_ADDR, TOKEN" in change.details[0]
    diagnosis = await diagnosed(cluster, shop)
    assert "CART_ADDR in ConfigMap settings says cart:81" in diagnosis.hypothesis.mechanism
    assert diagnosis.hypothesis.change == change
    assert "hunter2" not in diagnosis.model_dump_json()


async def test_under_the_last_releases_role_it_works_and_names_what_it_cannot_read(cluster, shop):
    a_shop(cluster, shop)
    kinds = "pods,pods/log,events,deployments,statefulsets,daemonsets,replicasets"
    cluster.shell(
        f"kubectl -n {shop} create role old --verb=get,list --resource={kinds},controllerrevisions;"
        f"kubectl -n {shop} create rolebinding old --role=old --serviceaccount={shop}:default"
    )
    old = cluster.write_kubeconfig("old", {"token": cluster.token_of(shop, "default")})
    waiting = {"reason": "CreateContainerConfigError", "message": 'secret "db" not found'}
    (pod,) = cluster.pods(shop, "cart")
    cluster.run_pod(shop, pod, "worker-1", "cart", ready=False, state={"waiting": waiting})
    diagnosis = await diagnosed(cluster, shop, old)
    assert "the Secret db that it needs does not exist" in diagnosis.hypothesis.cause
    (gap,) = diagnosis.gaps
    assert "may not read configmaps, " in gap.reason
    assert "services" in gap.reason


async def test_long_lists_are_paged_and_a_cut_says_so(cluster, shop, ask, monkeypatch):
    for number in range(5):
        cluster.deploy(shop, workload(f"job-{number}", "image:1", replicas=0))
    monkeypatch.setattr(api, "PAGE_SIZE", 2)
    answer = await ask(ListServices)
    assert (len(answer.records), answer.partial) == (5, False)
    monkeypatch.setattr(rollouts, "IN_BULK_FROM", 2)
    changed = sorted(change.service for change in (await ask(ListChanges)).records)
    assert changed == [f"job-{number}" for number in range(5)]
    monkeypatch.setattr(api, "MOST_OBJECTS", 4)
    answer = await ask(ListServices)
    assert (len(answer.records), answer.partial) == (4, True)


@pytest.mark.parametrize("may_watch", [True, False])
async def test_a_long_list_is_read_once_and_then_watched(cluster, shop, monkeypatch, may_watch):
    monkeypatch.setattr(api, "PAGE_SIZE", 2)
    monkeypatch.setattr(api, "SHARED_SECONDS", 0)
    monkeypatch.setattr(api, "WATCH_SECONDS", 1)
    kubeconfig, place = cluster.kubeconfig, f"/api/v1/namespaces/{shop}/configmaps"
    if not may_watch:
        kubectl = f"kubectl --namespace {shop} create"
        cluster.shell(f"{kubectl} role old --verb=list --resource=configmaps")
        cluster.shell(f"{kubectl} rolebinding old --role=old --serviceaccount={shop}:default")
        kubeconfig = cluster.write_kubeconfig("old", {"token": cluster.token_of(shop, "default")})

    def make(name):
        cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}, shop)

    async def shown():
        found = (await client.list(api.CONFIG_MAP_NAMES, shop)).items
        return [(it.metadata.name, it.metadata.labels) for it in found if it.metadata.name < "k"]

    async def until_shown(*expected):
        async def check():
            with suppress(SourceError):  # a new role takes a moment to count
                return await shown() == list(expected)

        await until(check)

    for name in "bcd":
        make(name)
    async with aclosing(api.KubernetesApi(KubernetesSettings(kubeconfig=kubeconfig))) as client:
        await until_shown(("b", {}), ("c", {}), ("d", {}))
        monkeypatch.setattr(client, "get", get := AsyncMock(wraps=client.get))
        make("a")
        cluster.admin.delete(f"{place}/c")
        await until_shown(("a", {}), ("b", {}), ("d", {}))
        await asyncio.sleep(1.2 * may_watch)  # into the next watch
        cluster.patch(f"{place}/b", {"metadata": {"labels": {"x": "1"}}})
        await until_shown(("a", {}), ("b", {"x": "1"}), ("d", {}))
    assert get.called != may_watch


def test_the_shipped_role_only_reads_and_never_secrets(cluster):
    for refused in ("get secrets", "list secrets", "watch secrets", "patch deployments"):
        assert cluster.shell(f"kubectl auth can-i {refused} || true", cluster.kubeconfig) == "no\n"


async def test_a_role_in_one_namespace_is_enough_for_that_namespace(cluster, shop, ask):
    cluster.deploy(shop, workload("cart", "cart:v1"))
    binding = f"--clusterrole=midwatch-read --serviceaccount={shop}:default"
    cluster.shell(f"kubectl --namespace {shop} create rolebinding midwatch {binding}")
    narrow = cluster.write_kubeconfig("narrow", {"token": cluster.token_of(shop, "default")})
    assert (await ask(ListChanges, {"kubeconfig": narrow})).records
    assert (await ask(ListClusterEvents, {"kubeconfig": narrow})).partial
    with pytest.raises(SourceError, match=r"denied access to .* or set namespaces"):
        await ask(ListChanges, {"kubeconfig": narrow, "namespaces": []})


async def test_it_signs_in_as_its_pod_or_through_a_command(cluster, ask, tmp_path, monkeypatch):
    token = cluster.token_of("midwatch", "midwatch")
    monkeypatch.setattr(signing_in, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", cluster.url.rpartition(":")[2])
    with pytest.raises(SourceError, match="set kubeconfig"):
        await ask(ListServices, {"kubeconfig": None})
    files = {"token": token, "namespace": "midwatch", "ca.crt": cluster.ca_file.read_text()}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert (await ask(ListServices, {"kubeconfig": None})).records == []

    reply = json.dumps({"status": {"token": token}})
    command = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable}
    user = {"exec": command | {"args": ["-c", f"print({reply!r})"]}}
    path = cluster.write_kubeconfig("plugin", user)
    path.write_text(path.read_text(), encoding="utf-16", newline="\r\n")  # as PowerShell saves it
    assert (await ask(ListServices, {"kubeconfig": path})).records == []


async def test_each_way_of_not_getting_in_names_its_mend(cluster, ask, tmp_path):
    async def fails(message, **settings):
        with pytest.raises(SourceError, match=message) as failure:
            await ask(ListServices, settings)
        assert "swordfish" not in str(failure.value)

    user = {"token": "swordfish"}
    await fails(r"credentials \(401\)", kubeconfig=cluster.write_kubeconfig("wrong", user))
    await fails(r"no context prod .* \(test\)", context="prod")
    for text in ("", "token: swordfish: [", "- swordfish", "clusters: null"):
        (tmp_path / "broken").write_text(text)
        await fails("as a kubeconfig", kubeconfig=tmp_path / "broken")
    command = {"apiVersion": "client.authentication.k8s.io/v1", "command": str(tmp_path / "none")}
    await fails("got no token", kubeconfig=cluster.write_kubeconfig("lost", {"exec": command}))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        path = cluster.write_kubeconfig("off", user, f"https://127.0.0.1:{silent.getsockname()[1]}")
        await fails("can't be reached", kubeconfig=path)
        silent.listen()
        await fails(r"did not answer in 0\.2 s", kubeconfig=path, timeout_seconds=0.2)


async def test_argo_cd_tells_which_workload_a_sync_changed(cluster, shop, ask):
    with pytest.raises(SourceError, match="cluster that runs Argo CD"):
        await ask(ListChanges, source=ArgoCdSettings)
    argo.install(cluster)
    address = "https://robot:swordfish@git.example/acme/shop.git"
    history = [argo.past_sync(n * 40, ago(m), address) for n, m in (("a", 99), ("b", 30), ("c", 9))]
    last = argo.operation(
        history[-1], {"Deployment/cart": "configured", "Deployment/mail": "unchanged"}
    )
    cluster.create(argo.application("shop", ["cart", "mail"], history, last), shop)

    answer = await ask(ListChanges, {"link_url": "https://argo.example"}, ArgoCdSettings)
    assert [(each.service, each.kind, each.version) for each in answer.records] == [
        ("cart", "sync", "bbbbbbb"),
        ("mail", "sync", "bbbbbbb"),
        ("cart", "deploy", "ccccccc"),
    ]
    change = answer.records[-1]
    assert (change.commit, change.previous_commit) == ("c" * 40, "b" * 40)
    assert change.repository == "https://git.example/acme/shop.git"
    assert change.url == f"https://argo.example/applications/{shop}/shop"
    assert "deployStartedAt" in cluster.shell(answer.query, cluster.kubeconfig)


async def test_argo_cd_claims_no_deploy_that_a_result_does_not_show(cluster, shop, ask):
    argo.install(cluster)
    history = [argo.past_sync("a" * 40, ago(99)), argo.past_sync("b" * 40, ago(5))]
    outcomes = {
        "Deployment/cart": "configured. Warning: spec.template: a field is unchanged",
        "Deployment/mail": "unchanged. Warning: would violate PodSecurity",
        "Deployment/web": "serverside-applied",
        "StatefulSet/db": "Partitioned roll out complete: 1 new pods have been updated...",
        "Role/reader": "reconciled. role.rbac.authorization.k8s.io/reader unchanged",
    }
    last = argo.operation(history[-1], outcomes)
    cluster.create(argo.application("shop", ["cart", "mail", "web", "db"], history, last), shop)

    found = {it.service: it for it in (await ask(ListChanges, source=ArgoCdSettings)).records}
    kinds = {service: change.kind for service, change in found.items()}
    assert kinds == {"cart": "deploy", "web": "sync", "db": "sync"}
    assert found["cart"].details[1:] == ()


async def test_argo_cd_shows_stuck_syncs_several_sources_and_other_clusters(cluster, shop, ask):
    argo.install(cluster)
    first, second = argo.past_sync("a" * 40, ago(99)), argo.past_sync("b" * 40, ago(5))
    stuck = argo.operation(second, {"ConfigMap/rates": "configured"}, "Running")
    cluster.create(argo.application("stuck", ["cart"], [first], stuck), shop)
    sources = [{"repoURL": "https://charts.example", "chart": "web"}, first["source"]]
    both = [
        sync | {"revision": "", "source": {}, "sources": sources, "revisions": [chart, "a" * 40]}
        for sync, chart in ((first, "1.0.0"), (second, "1.1.0"))
    ]
    cluster.create(argo.application("chart", ["web"], both), shop)
    far = argo.application("far", ["db"], [first, second], destination={"name": "blue"})
    cluster.create(far, shop)
    cluster.create(argo.application("new", [], []), shop)

    settings = {"destinations": {"blue": {"environment": "staging"}}}
    found = {it.service: it for it in (await ask(ListChanges, settings, ArgoCdSettings)).records}
    assert set(found) == {"cart", "web"}
    assert (found["cart"].kind, found["cart"].details[1]) == ("config", "ConfigMap rates changed")
    web = found["web"]
    assert (web.version, web.previous_version, web.commit) == ("1.1.0", "1.0.0", None)
    staging = await ask(ListChanges, settings, ArgoCdSettings, scope=Scope(environment="staging"))
    assert [each.service for each in staging.records] == ["db"]


def test_the_chart_takes_over_from_the_manifests_and_refuses_what_would_lose_alerts(cluster):
    def install():
        values = (
            "workers=2,storage.shared=true,storage.className=files,rbac.actIn={midwatch},"
            "monitoring.serviceMonitor=true,monitoring.rules=true,monitoring.receiver=true"
        )
        return helm(
            *(cluster.folder, "upgrade", "--install", "midwatch", "./deploy", *IMAGE),
            *("--namespace", "midwatch", "--take-ownership", "--set", values),
            kubeconfig=cluster.admin_kubeconfig,
        )

    def put(name, content):
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}
        cluster.admin.delete(f"/api/v1/namespaces/midwatch/secrets/{name}")
        cluster.create(secret | {"stringData": content}, "midwatch")

    for definition in operator_definitions():
        cluster.create(definition)
    listing = "kubectl api-resources --api-group monitoring.coreos.com --output name || true"
    eventually(lambda: len(cluster.shell(listing).split()) == 4, what="the operator's resources")
    cluster.shell("kubectl label namespace midwatch pod-security.kubernetes.io/enforce=restricted")
    stack = {"apiVersion": "monitoring.coreos.com/v1", "kind": "Alertmanager"}
    cluster.create(stack | {"metadata": {"name": "stack"}, "spec": {}}, "midwatch")
    receiver = {"name": "pager", "webhook_configs": [{"url": "http://127.0.0.1/"}]}
    config = {"route": {"receiver": "pager"}, "receivers": [receiver]}
    put("alertmanager-stack", {"alertmanager.yaml": json.dumps(config)})
    secrets = {"MIDWATCH_WEBHOOK_SECRET": "a", "MIDWATCH_API_TOKEN": "b"}
    put("midwatch", secrets)
    assert "The Secret midwatch has no MIDWATCH_DATABASE_URL" in install().stderr
    put("midwatch", secrets | {"MIDWATCH_DATABASE_URL": "postgresql://db/midwatch"})
    assert "alertmanagerConfigMatcherStrategy.type=None" in install().stderr
    cluster.patch(
        "/apis/monitoring.coreos.com/v1/namespaces/midwatch/alertmanagers/stack",
        {"spec": {"alertmanagerConfigMatcherStrategy": {"type": "None"}}},
        "merge",
    )
    assert "routes with {receiver: pager}" in install().stderr
    config["route"]["routes"] = [{"receiver": "pager"}]
    put("alertmanager-stack", {"alertmanager.yaml": json.dumps(config)})
    installed = install()
    assert installed.returncode == 0, installed.stderr

    cluster.shell(
        "kubectl -n midwatch get servicemonitor,prometheusrule,alertmanagerconfig midwatch"
    )
    ours = {"labelSelector": "app.kubernetes.io/name=midwatch"}

    def pods():
        return cluster.request("GET", "/api/v1/namespaces/midwatch/pods", params=ours)["items"]

    eventually(lambda: len(pods()) == 2)
    for pod in pods():
        assert pod["spec"]["serviceAccountName"] == "midwatch"
        (data,) = (volume for volume in pod["spec"]["volumes"] if volume["name"] == "data")
        assert data["persistentVolumeClaim"] == {"claimName": "midwatch"}
    claim = cluster.request("GET", "/api/v1/namespaces/midwatch/persistentvolumeclaims/midwatch")
    assert claim["spec"]["accessModes"] == ["ReadWriteMany"]
    may = "kubectl auth can-i patch deployments -n midwatch --as system:serviceaccount:midwatch:"
    assert cluster.shell(f"{may}midwatch-actions; {may}midwatch || true").split() == ["yes", "no"]
