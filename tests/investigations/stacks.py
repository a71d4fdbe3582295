"""A proxy, an app and its stores, with no traces, served as a source."""

import asyncio
from collections import defaultdict
from dataclasses import replace

import numpy as np

from incidents.alerts.alert import Alert
from incidents.services.service_map import Component, ServiceCall
from incidents.technologies import Technology
from integrations.protocol import questions
from integrations.protocol.source import Answer
from investigations.settings import EngineSettings
from response.assess import answer, assess
from tests.investigations.staging import Stage, ago, series_of, steady, stepped

LEDGER = Technology.model_validate(
    {
        "name": "ledger",
        "title": "Ledger",
        "kind": "database",
        "recognise": "ledger_up",
        "words": "ledgerlib",
        "signals": {
            name: {"title": name, "query": f"ledger_{name}"}
            for name in ("up", "writers", "most", "lag")
        },
        "modes": {
            "down": {"when": "up below 1", "cause": "{component} is down", "trouble": "down"},
            "out of writers": {
                "when": "writers above 90% of most",
                "cause": "{component} has used {writers} of its {most} writers",
                "remedy": "End the oldest writer.",
                "avoid": "Don't restart it.",
                "asked_as": "writers",
                "alerts": "*Writers*",
            },
            "behind": {"when": "lag above 30", "cause": "{component} is late", "asked_as": "lag"},
        },
    }
)
SETTINGS = EngineSettings(technologies={})
vars(SETTINGS.technologies)["in_use"] = {"ledger": LEDGER}


def flipped(before, after, since=8):
    return np.array([before] * (120 - since) + [after] * since)


def firing(name, service, summary="", **more):
    fields = {"sender": "test", "fingerprint": name, "started_at": ago(60)} | more
    return Alert(name=name, service=service, summary=summary, **fields)


class Stack(Stage):
    """edge routes to shop. Nothing shows who uses books, a Ledger, or spool, which has no file."""

    def __init__(self, failing=False):
        super().__init__(alerting="shop")
        self.components = [
            Component(name="edge", kind="proxy"),
            Component(name="shop"),
            Component(name="books", kind="database", technologies=("ledger",)),
            Component(name="books-exporter", kind="exporter", watches="books"),
            Component(name="spool"),
        ]
        self.links = [ServiceCall(caller="edge", callee="shop", kind="routes to")]
        self.books = {"up": flipped(1, 1), "writers": flipped(3, 3), "most": flipped(40, 40)}
        self.exports = defaultdict(list)
        self.other_alerts = []
        self.is_cut = False
        for name in ("edge", "shop"):
            self.measure(name, "error_percent", stepped(0.1, 40) if failing else steady(0.1))
            self.measure(name, "latency_ms", steady(50))

    def export(self, component, metric, values, **labels):
        self.exports[component].append(series_of(component, values, __name__=metric, **labels))

    def source(self, name="staged"):
        own = {
            questions.ListComponents: lambda _: self.components,
            questions.ListCalls: lambda _: self.links,
            questions.ListAlerts: lambda _: self.other_alerts,
            questions.ReadExports: lambda question: self.exports[question.component],
            questions.ReadTechnology: lambda _: [
                series_of("books", values, signal=signal) for signal, values in self.books.items()
            ],
        }

        async def read(question):
            is_cut = self.is_cut and isinstance(question, questions.ReadTechnology)
            return Answer(own[type(question)](question), "staged", partial=is_cut)

        source = super().source(name)
        return replace(source, readers={**source.readers, **dict.fromkeys(own, read)})

    def about(self, *alerts):
        alerts = alerts or [firing("HighErrorRate", "shop")]
        return self.inquiry(alerts=alerts, service=alerts[0].service)

    def assessed(self, *alerts):
        return asyncio.run(assess(self.about(*alerts), SETTINGS))

    def asked_whether(self, question):
        diagnosis = self.assessed().diagnosis
        return asyncio.run(answer(self.about(), diagnosis, question, None, SETTINGS))
