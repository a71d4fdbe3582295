"""From the webhook to the right cause and its graph, with earlier incidents left open.

    python -m benchmarks.first_answer 50 500 2000 --release CHECKOUT

A real `midwatch serve` and a real Prometheus, with the local workspace as Slack. It exits 1 if a
target is missed.
"""

import argparse
import asyncio
import json
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import aiohttp
import httpx
import numpy as np

from benchmarks import fleet
from integrations.safeguards import SourceLimits
from tests.servers.midwatch import MIDWATCH, midwatch
from tests.servers.process import eventually
from tests.servers.prometheus import prometheus
from tests.servers.slack import local_slack

RIGHT_SECONDS = {50: 1.0, 500: 2.0, 2000: 4.0}
COMPARED_AT = 500  # services; the size at which ratios and the burst have targets
BURST, BURST_SECONDS = 20, 5.0
HISTORY, FUTURE = 3900, 590  # seconds of samples; newer servers refuse over ten minutes ahead
DASHBOARD = (
    "histogram_quantile(0.95, sum by (le, service_name) (rate(http_server_request_duration_seconds"
    '_bucket{service_name=~"service-1|service-2|service-3"}[1m])))'
)


@dataclass(frozen=True)
class Server:
    url: str
    log: Path
    faults: Sequence[fleet.Fault]

    def queries(self, start: float, end: float) -> list[dict[str, Any]]:
        """Those that Prometheus logged between these times, the dashboard's apart."""
        logged = (json.loads(line) for line in self.log.read_text().splitlines()[:-1])
        return [
            each
            for each in logged
            if start <= datetime.fromisoformat(each["ts"]).timestamp() <= end
            if each["params"]["query"] != DASHBOARD
        ]


@dataclass(frozen=True)
class Timing:
    """Seconds from the webhook until the workspace took the call, or infinity."""

    sent: float
    right: float
    graph: float
    wrong: list[str]  # the causes that were named first


@dataclass(frozen=True)
class Run:
    timings: list[Timing]
    samples: float  # for each incident, with later waves and the map's refresh

    def at(self, percentile: int, part: str = "right") -> float:
        seconds = [getattr(each, part) for each in self.timings]
        return float(np.percentile(seconds, percentile, method="inverted_cdf"))


@contextmanager
def serving(folder: Path, services: int) -> Iterator[Server]:
    flags, log = ["--web.enable-remote-write-receiver"], folder / "queries.log"
    with prometheus(folder, flags=flags, query_log=log) as url:
        now, faults = time.time(), fleet.faults_in(services, BURST)
        fleet.write(url, services, now - HISTORY, now + FUTURE, now - 90, faults)
        yield Server(url, log, faults)


@contextmanager
def bot_on(server: Server, release: Path | None = None) -> Iterator[tuple[Any, Any]]:
    program = [str(release / ".venv/bin/python"), "-m", "bot"] if release else MIDWATCH
    with local_slack() as slack, tempfile.TemporaryDirectory() as folder:
        settings = {
            "slack": {"announce_channel": slack.announce_channel},
            "sources": {"metrics": {"kind": "prometheus", "url": server.url}},
            "alerts": {"group_within": "1ms", "storm": {"after": 1000}},  # an incident for each
        }
        with midwatch(Path(folder), settings, slack, program=program) as bot:
            eventually(lambda: bot.api("services")["calls"], 180, "the service map")
            # A bot that has only just started is still learning what the source holds.
            began, size = time.time(), -1
            while size != (size := server.log.stat().st_size) and time.time() < began + 30:
                time.sleep(2)
            yield bot, slack


def play(
    server: Server,
    bot: Any,
    slack: Any,
    incidents: int,
    apart: float,
    patience: float,
    until: str = "graph",
) -> Run:
    faults, began, sent = server.faults[:incidents], time.time(), []
    for number, fault in enumerate(faults):
        time.sleep(max(0, began + number * apart - time.time()))
        sent.append(time.time())
        title = "High latency" if fault.is_slow else "High error rate"
        alert = {"title": title, "service": fault.alerting, "severity": "critical"}
        bot.post("/alerts/generic", alert)
    return awaited(server, slack, sent, patience, until)


def awaited(server: Server, slack: Any, sent: Sequence[float], patience: float, until: str) -> Run:
    while True:
        time.sleep(1)
        timings = [_timing(slack, *each) for each in zip(server.faults, sent, strict=False)]
        is_done = all(np.isfinite(getattr(each, until)) for each in timings)
        if is_done or time.time() > sent[-1] + patience:
            return Run(timings, _samples(server.queries(sent[0], time.time())) / len(sent))


def _timing(slack: Any, fault: fleet.Fault, sent: float) -> Timing:
    ours = {it.id for it in slack.created_channels() if f"-{fault.alerting}-" in f"{it.name}-"}
    calls = [it for it in slack.calls() if it.args.get("channel") in ours and not it.error]
    causes = [it for it in calls if "cause: " in it.args.get("text", "")]
    named = (
        f"cause: {words}{fault.culprit}" for words in ("", "something inside ", "calls made by ")
    )
    words = [f"{each}{end}" for each in named for end in " ,"]
    right = [it for it in causes if any(each in it.args["text"] for each in words)]
    right_at = min((it.at for it in right), default=np.inf)
    graph_at = min((it.at for it in right if "slack_file" in str(it.args)), default=np.inf)
    wrong = list(dict.fromkeys(it.args["text"] for it in causes if it.at < right_at))
    return Timing(sent, right_at - sent, graph_at - sent, wrong)


def _samples(queries: Sequence[dict[str, Any]]) -> int:
    return sum(each["stats"]["samples"]["totalQueryableSamples"] for each in queries)


async def bare_seconds(url: str, queries: Sequence[dict[str, Any]]) -> float:
    """The best of three times that these take side by side, with nothing of ours around them."""

    async def repeat(session: aiohttp.ClientSession, asked: dict[str, Any]) -> None:
        path, form = "query_range", {key: str(value) for key, value in asked.items()}
        if not asked["step"]:
            path, form = "query", {"query": asked["query"], "time": asked["end"]}
        async with session.post(f"{url}/api/v1/{path}", data=form, raise_for_status=True) as reply:
            await reply.read()

    times = []
    connector = aiohttp.TCPConnector(limit=SourceLimits().concurrency)
    async with aiohttp.ClientSession(connector=connector) as session:
        for _ in range(3):
            began = time.perf_counter()
            await asyncio.gather(*(repeat(session, each["params"]) for each in queries))
            times.append(time.perf_counter() - began)
    return min(times)


def _watch(url: str, pipe: Connection) -> None:
    seconds = []
    with httpx.Client(base_url=url, timeout=120) as http:
        pipe.send("ready")
        while not pipe.poll(0.5):
            now, began = time.time(), time.perf_counter()
            asked = {"query": DASHBOARD, "start": now - 3600, "end": now, "step": 15}
            http.post("/api/v1/query_range", data=asked).raise_for_status()
            seconds.append(time.perf_counter() - began)
    pipe.send(seconds)


@contextmanager
def dashboard(url: str) -> Iterator[list[float]]:
    """The seconds that a person's panel takes, asked twice a second meanwhile. It has a process of
    its own, since in this one it would also wait for the workspace's threads."""
    seconds: list[float] = []
    ours, theirs = multiprocessing.Pipe()
    watcher = multiprocessing.get_context("spawn").Process(target=_watch, args=(url, theirs))
    watcher.start()
    theirs.close()
    ours.recv()
    try:
        yield seconds
    finally:
        ours.send("over")
        seconds += ours.recv()
        watcher.join()


def judged(name: str, value: float, target: float | None, unit: str = " s") -> bool:
    is_met = target is None or value <= target
    verdict = f" (target {target:.3g}{unit}: {'met' if is_met else 'MISSED'})" if target else ""
    print(f"  {name}: {value:.2f}{unit}{verdict}", flush=True)
    return is_met


def tell(name: str, run: Run) -> None:
    print(f"{name}, {len(run.timings)} incidents, {run.samples:,.0f} samples for each")
    print("  Right cause:", *(f"{each.right:.2f}" for each in run.timings))
    print("  With graph: ", *(f"{each.graph:.2f}" for each in run.timings))
    print(f"  Median: {run.at(50):.2f} s, and {run.at(50, 'graph'):.2f} s with the graph")
    for words in (words for each in run.timings for words in each.wrong):
        print(f"  WRONG at first: {words}")


def paced(server: Server, services: int, options: argparse.Namespace) -> tuple[Run, list[bool]]:
    with bot_on(server) as (bot, slack):
        run = play(server, bot, slack, options.incidents, options.apart, options.patience)
    tell(f"{services} services, {options.apart:g} s apart", run)
    target = RIGHT_SECONDS.get(services)
    answered = [each for each in run.timings if np.isfinite(each.right)]
    asked = [server.queries(each.sent, each.sent + each.right) for each in answered]
    bare = [asyncio.run(bare_seconds(server.url, queries)) for queries in asked]
    counts = (np.median([measure(it) for it in asked] or [0]) for measure in (len, _samples))
    print("  Until the right cause, median: {:.0f} queries, {:,.0f} samples".format(*counts))
    slowest = float(np.percentile(bare or [np.nan], 95, method="inverted_cdf"))
    return run, [
        judged("Right cause, p95", run.at(95), target),
        judged("With its graph, p95", run.at(95, "graph"), target and target + 1),
        judged("The same queries bare, p95", slowest, None),
        judged(
            "Times the bare", run.at(95) / slowest, 1.5 if services == COMPARED_AT else None, ""
        ),
        not any(each.wrong for each in run.timings),
    ]


def burst(server: Server, patience: float) -> list[bool]:
    with bot_on(server) as (bot, slack):
        with dashboard(server.url) as usual:
            time.sleep(10)
        with dashboard(server.url) as meanwhile:
            run = play(server, bot, slack, BURST, 1, patience, until="right")
        # Slack's limit on edits holds some graphs back for up to a minute.
        run = awaited(server, slack, [it.sent for it in run.timings], patience + 60, "graph")
    tell("A second apart", run)
    slower = np.percentile(meanwhile, [50, 95]) / np.median(usual)
    return [
        judged("Right cause, slowest", run.at(100), BURST_SECONDS),
        judged("With its graph, slowest", run.at(100, "graph"), None),
        judged("A dashboard's usual time", 1000 * float(np.median(usual)), None, " ms"),
        judged("Times that at rest, p95", np.percentile(usual, 95) / np.median(usual), None, ""),
        judged("Times that meanwhile, median", slower[0], 2, ""),
        judged("Times that meanwhile, p95", slower[1], None, ""),
    ]


def beside_the_release(
    server: Server, ours: Run, services: int, options: argparse.Namespace
) -> list[bool]:
    with bot_on(server, options.release.absolute()) as (bot, slack):
        run = play(server, bot, slack, options.incidents, options.apart, options.patience)
    tell("The release", run)
    # One that was never right took at least as long as it was waited for.
    theirs, has_targets = min(run.at(95), options.patience), services == COMPARED_AT
    return [
        judged("Right cause, p95", run.at(95), None),
        judged("With its graph, p95", run.at(95, "graph"), None),
        judged("Our share of its time", ours.at(95) / theirs, 1 / 3 if has_targets else None, ""),
        judged("Of its samples", ours.samples / run.samples, 1 / 5 if has_targets else None, ""),
    ]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("services", type=int, nargs="*", default=[50])
    parser.add_argument("--release", type=Path, help="a checkout with its own .venv")
    # Slack allows 50 edits a minute, and an incident takes up to five.
    parser.add_argument("--incidents", type=int, default=8)
    parser.add_argument("--apart", type=float, default=5, help="seconds between incidents")
    parser.add_argument("--patience", type=float, default=30, help="seconds after the last")
    options, met = parser.parse_args(), []
    for services in options.services:
        with tempfile.TemporaryDirectory() as folder, serving(Path(folder), services) as server:
            run, verdicts = paced(server, services, options)
            met += verdicts
            if services == COMPARED_AT:
                met += burst(server, options.patience)
            if options.release:
                met += beside_the_release(server, run, services, options)
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
