"""From the webhook to the cause on the card, with 5,000 pods on a real Kubernetes API server.

    python -m benchmarks.large_cluster [PODS] [NAMESPACES]

The real controllers make the pods, ten to a Deployment. One Service then gets a wrong selector,
and its caller alerts. It exits 1 if the target is missed or the cause is wrong.
"""

import asyncio
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from tests.servers.kubernetes import kubernetes, service, stamp, workload
from tests.servers.midwatch import midwatch
from tests.servers.process import eventually
from tests.servers.slack import local_slack

REPLICAS = 10
INCIDENTS = 5
SECONDS_APART = 13  # within Slack's limits, and long enough that nothing is cached
TARGET_SECONDS = 3.0
REQUESTS = 'source_requests_total{source="cluster"}'
RIGHT = "Service app-1 has no endpoints"


def build(cluster: Any, pods: int, namespaces: int) -> None:
    """In each namespace, every workload calls the next."""
    places = [cluster.namespace(f"team-{number}") for number in range(namespaces)]
    each = pods // REPLICAS // namespaces
    cluster.node("worker")  # a pod on no node is never made an endpoint
    for place in places:
        for number in range(each):
            variables = {f"SETTING_{index}": f"value-{index}" for index in range(10)}
            variables["NEXT_ADDR"] = f"app-{(number + 1) % each}:80"
            body = workload(
                f"app-{number}",
                "registry.test/app:v1",
                replicas=REPLICAS,
                env=[{"name": name, "value": value} for name, value in variables.items()],
                ports=[{"containerPort": 8080}],
                readinessProbe={"httpGet": {"port": 8080}},
                resources={"limits": {"cpu": "1", "memory": "256Mi"}},
            )
            body["spec"]["template"]["spec"]["nodeName"] = "worker"
            cluster.create(body, place)
            cluster.create(service(f"app-{number}"), place)

    def made(place: str) -> list[tuple[str, Any]]:
        def listed() -> Any:
            items = cluster.request("GET", f"/api/v1/namespaces/{place}/pods")["items"]
            time.sleep(0 if len(items) >= each * REPLICAS else 3)
            return len(items) >= each * REPLICAS and items

        return [(place, pod) for pod in eventually(listed, 1800, "the pods")]

    def start(place: str, pod: Any) -> None:
        running = {"name": pod["spec"]["containers"][0]["name"], "ready": True, "restartCount": 0}
        running |= {"image": "app", "imageID": "", "state": {"running": {"startedAt": stamp()}}}
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": stamp()}
        status = {"phase": "Running", "conditions": [ready], "containerStatuses": [running]}
        cluster.stage(place, pod["metadata"]["name"], status | {"podIP": "10.1.0.1"})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda pair: start(*pair), [it for place in places for it in made(place)]))

    def is_settled() -> bool:
        time.sleep(3)
        listed = cluster.request("GET", "/apis/apps/v1/deployments")["items"]
        return all(it["status"].get("readyReplicas") == REPLICAS for it in listed)

    eventually(is_settled, 1800, "the Deployments to be ready")


def time_one(bot: Any, slack: Any, number: int) -> tuple[float, str]:
    sent = time.time()
    alert = {"title": f"High error rate {number}", "service": "app-0", "severity": "critical"}
    bot.post("/alerts/generic", alert | {"labels": {"namespace": "team-0"}})
    channel = eventually(lambda: slack.created_channels()[number:], 60, "the channel")[0].id

    def answers() -> list[Any]:
        calls = [it for it in slack.calls() if it.at >= sent and it.args.get("channel") == channel]
        return [each for each in calls if "cause:" in str(each.args)]

    first = eventually(answers, 120, "a cause")[0]
    asyncio.run(slack.command(f"/midwatch resolve {number + 1}", slack.announce_channel))
    return first.at - sent, str(first.args)


def main(pods: int = 5_000, namespaces: int = 50) -> bool:
    with tempfile.TemporaryDirectory() as scratch, kubernetes(Path(scratch) / "cluster") as cluster:
        build(cluster, pods, namespaces)
        wrong = {"spec": {"selector": {"app": "ap-1"}}}
        cluster.patch("/api/v1/namespaces/team-0/services/app-1", wrong)
        (folder := Path(scratch) / "bot").mkdir()
        with local_slack() as slack:
            source = {"kind": "kubernetes", "kubeconfig": str(cluster.kubeconfig)}
            settings = {
                "slack": {"announce_channel": slack.announce_channel},
                "sources": {"cluster": source},
                "alerts": {"group_within": "1ms"},
            }
            with midwatch(folder, settings, slack) as bot:
                eventually(lambda: bot.api("services")["calls"], 300, "the service map")
                time.sleep(SECONDS_APART)
                timings, before = [], bot.gauge(REQUESTS)
                for number in range(INCIDENTS):
                    time.sleep(SECONDS_APART)
                    timings.append(time_one(bot, slack, number))
                requests = (bot.gauge(REQUESTS) - before) / INCIDENTS
    seconds, right = [each for each, _ in timings], sum(RIGHT in card for _, card in timings)
    for card in {card[: card.find("'blocks'")] for _, card in timings if RIGHT not in card}:
        print("Wrong:", card)
    is_met = max(seconds) <= TARGET_SECONDS
    print(f"{pods:,} pods in {namespaces} namespaces, load average {os.getloadavg()[0]:.1f}")
    print(f"{requests:.0f} requests for each incident")
    print(f"Right in {right} of {INCIDENTS}. Median {np.median(seconds):.2f} s, slowest ", end="")
    print(f"{max(seconds):.2f} s (target {TARGET_SECONDS:g} s: {'met' if is_met else 'MISSED'})")
    return is_met and right == INCIDENTS


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
