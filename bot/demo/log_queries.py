"""Lets the recording answer one form of LogQL, so that there is something to remember and check."""

import json
import re
from dataclasses import replace

import numpy as np

from integrations.queries import ComposeLogQuery, CountMatches
from integrations.questions import ReadLogs
from integrations.source import Answer, Reader, Source, SourceError
from integrations.telemetry import Series

_QUERY = re.compile(r'\{service=(".*?")\} \|= (".*")')
_MOST_LINES = 20_000


def with_log_queries(recording: Source) -> Source:
    async def compose(question: ComposeLogQuery) -> Answer[Series]:
        service, phrase = json.dumps(question.service), json.dumps(question.phrase)
        return Answer((), f"{{service={service}}} |= {phrase}")

    async def count(question: CountMatches) -> Answer[Series]:
        if not (parts := _QUERY.fullmatch(question.expression)):
            raise SourceError('is a recording, and runs only {service="NAME"} |= "WORDS"')
        service, phrase = map(json.loads, parts.groups())
        window = question.window
        read = await recording.ask(ReadLogs(window=window, limit=_MOST_LINES, services=(service,)))
        times = [line.time for line in read.records if phrase in line.message]
        steps = max(1, round(window.length.total_seconds() / question.step))
        counts, edges = np.histogram(
            times, steps, (window.start.timestamp(), window.end.timestamp())
        )
        return Answer([Series(service, edges[1:], counts.astype(np.float64))], question.expression)

    more: dict[type, Reader] = {ComposeLogQuery: compose, CountMatches: count}
    return replace(recording, readers={**recording.readers, **more})
