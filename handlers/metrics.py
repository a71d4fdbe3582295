"""`/metrics`: how Midwatch itself is doing, for Prometheus."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handlers.agents.callers import Callers
from handlers.web import Readiness
from incidents.spending.ledger import DatabaseLedger
from incidents.storage.database import TROUBLE
from incidents.upkeep import backlog
from response.context import ResponseContext
from response.runtime.workers import Workers

# A path's first part, so that no caller can make up new series.
_DOORS = {"alerts", "changes", "feedback", "slack", "api", "dashboard", "mcp", "a2a"}
_GAUGES = {
    "open_incidents": "Incidents that are open.",
    "alerts_waiting": "Alerts that are stored, and still to be given an incident.",
    "outbox_waiting": "Messages and pages that are still to be sent.",
    "outbox_wait_seconds": "How long the oldest that has never been sent has waited.",
    "wave_delay_seconds": "How long the most overdue investigation has waited.",
    "firings_owed_a_call": "Firings whose people should have been told by now, and have not.",
    "model_spend_today_dollars": "What all workers have spent on the model today.",
    "workers": "Workers that are alive.",
    "leader": "Whether this worker leads.",
}
_SOURCE_COUNTERS = {
    "requests": "Requests that this worker has sent to the source.",
    "work_seconds": "The time that they took, less the network's.",
    "wait_seconds": "The time that reads have waited for the source's budget.",
    "back_offs": "How often the source showed strain, and was given less.",
}
_SOURCE_GAUGES = {
    "running": "Requests that are under way.",
    "waiting": "Reads that are waiting for the budget.",
    "allowed": "How many requests the budget now allows at once.",
    "budget_left": "The share of the budget for bursts that is left, from 0 to 1.",
    "share": "This worker's part of the budget, from 0 to 1.",
}


class _Sources(Collector):
    def __init__(self, context: ResponseContext) -> None:
        self._context = context

    def collect(self) -> Iterator[Metric]:
        usages = {it.name: it.usage() for it in self._context.sources if it.usage}
        kinds = ((CounterMetricFamily, _SOURCE_COUNTERS), (GaugeMetricFamily, _SOURCE_GAUGES))
        for kind, texts in kinds:
            for name, text in texts.items():
                family = kind(f"midwatch_source_{name}", text, labels=["source"])
                for source, usage in usages.items():
                    family.add_metric([source], getattr(usage, name))
                yield family
        earlier = self._context.earlier_reads
        text = "Reads of series, logs and traces: whole, continued from an earlier one, or shared."
        reads = CounterMetricFamily("midwatch_source_reads", text, labels=["source", "how"])
        for labels, count in earlier.outcomes.items():
            reads.add_metric(labels, count)
        yield reads
        yield GaugeMetricFamily("midwatch_kept_reads_bytes", "Kept for later waves.", earlier.bytes)


class Metrics(logging.Handler):
    def __init__(self, context: ResponseContext, workers: Workers, readiness: Readiness) -> None:
        super().__init__(logging.ERROR)
        self._database, self._workers, self._readiness = context.database, workers, readiness
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._registry.register(_Sources(context))
        ours = {"namespace": "midwatch", "registry": self._registry}
        self._gauges = {name: Gauge(name, text, **ours) for name, text in _GAUGES.items()}  # type: ignore[arg-type]
        self._ready = Gauge("ready", "Whether each part is.", ["part"], **ours)  # type: ignore[arg-type]
        self._errors = Counter("logged_errors", "Errors in the log.", **ours)  # type: ignore[arg-type]
        self._requests = Histogram(
            "http_request_duration_seconds",
            "Until the answer begins.",
            ["door", "code"],
            **ours,  # type: ignore[arg-type]
        )

    def emit(self, record: logging.LogRecord) -> None:
        self._errors.inc()

    def timing(self, app: ASGIApp) -> ASGIApp:
        async def timed(scope: Scope, receive: Receive, send: Send) -> None:
            began, door = time.perf_counter(), scope["path"].lstrip("/").partition("/")[0]
            door = "alerts" if door == "incident" else door

            async def answer(message: Message) -> None:
                if message["type"] == "http.response.start" and door in _DOORS:
                    self._requests.labels(door, message["status"]).observe(
                        time.perf_counter() - began
                    )
                await send(message)

            await app(scope, receive, answer)

        return timed

    def routes(self, callers: Callers) -> APIRouter:
        router = APIRouter()

        @router.get("/metrics")
        async def metrics(request: Request) -> Response:
            if lack := (await callers.admit(request)).lacks("read"):
                raise HTTPException(403, lack)
            with suppress(*TROUBLE):  # midwatch_ready says so, and must get out
                await self._read()
            self._gauges["workers"].set(self._workers.size())
            self._gauges["leader"].set(self._workers.leads)
            for part, trouble in self._readiness.items():
                self._ready.labels(part).set(trouble() is None)
            return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)

        return router

    async def _read(self) -> None:
        now = datetime.now(UTC)
        async with self._database.read() as connection:
            for name, value in (await backlog.measure(connection, now))._asdict().items():
                self._gauges[name].set(value)
        spent = await DatabaseLedger(self._database).spent(now)
        self._gauges["model_spend_today_dollars"].set(spent.day_usd)
