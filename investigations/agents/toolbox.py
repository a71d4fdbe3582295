"""Hands the read tools to a model, and keeps what they return as evidence."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from pydantic import BaseModel, Field, create_model

from incidents.diagnosis.evidence import Chart
from integrations import model
from investigations.agents import briefing
from investigations.agents.casebook import Casebook, Exhibit
from investigations.tools import TOOLS, nearby
from investigations.tools.summary import clipped
from investigations.tools.system import DESCRIBE_SYSTEM, SystemArguments
from investigations.tools.tool import Area, Output, ReadTool, ToolError

Draw = Callable[[Chart], Awaitable[bytes]]

_GLIMPSE = 400  # characters of a result that nobody cites

log = logging.getLogger(__name__)


@dataclass
class Toolbox:
    book: Casebook
    draw: Draw
    queries: dict[str, Sequence[Exhibit]] = field(default_factory=dict)  # all that were made
    _drawing: asyncio.Lock = field(default_factory=asyncio.Lock)  # matplotlib's style is global

    def available(self, *areas: Area) -> list[ReadTool]:
        return [it for it in TOOLS if it.area in areas and it.is_available(self.book.inquiry)]

    def offered(self, tools: Iterable[ReadTool], read: set[str]) -> list[model.Tool[Any]]:
        """`read` collects the ids of the evidence that they return."""
        return [
            model.Tool(it.name, it.description, with_why(it), partial(self._call, it, read))
            for it in tools
        ]

    async def system(self) -> str:
        """The names that queries need, which saves each agent a turn."""
        try:
            output = await self._run(DESCRIBE_SYSTEM, SystemArguments(service=""))
        except ToolError:
            return ""
        return briefing.data("The system", (each.summary for each in output.evidence))

    def history(self, cited: Sequence[Exhibit], told: Collection[str]) -> str:
        """The queries that others made, in an order that doesn't depend on which finished first."""
        rows, handles = [], {each.handle for each in cited}
        for query in sorted(self.queries.keys() - told):
            rows.append(query)
            for each in self.queries[query]:
                rows.append(briefing.shown(each, None if each.handle in handles else _GLIMPSE))
        return briefing.data("Queries made so far, and their results", rows)

    async def _call(self, tool: ReadTool, read: set[str], asked: BaseModel) -> model.ToolResult:
        question = asked.model_dump(mode="json")
        why = clipped(question.pop("why"), 200)
        query = f"{tool.name} {clipped(json.dumps(question), 300)}"
        self.queries.setdefault(query, ())
        try:
            output = await self._run(tool, asked)
        except ToolError as error:
            return model.ToolResult(briefing.data("No answer", [str(error)]), is_error=True)
        if tool.caller_shapes_result and not output.is_as_stored:
            summaries = (each.summary for each in output.evidence)
            result = briefing.data("Result (a lead only: confirm it with another tool)", summaries)
        else:
            exhibits = self.queries[query] = self._keep(tool, output)
            read.update(exhibit.evidence.id for exhibit in exhibits)
            result = briefing.data("Result", map(briefing.shown, exhibits))
        heading = f"Question: {query}\nWhy: {why}"
        return model.ToolResult(f"{heading}\n{result}", await self._picture(output.chart))

    async def _run(self, tool: ReadTool, arguments: BaseModel) -> Output:
        try:
            return await tool.run(nearby.knowing(self.book.inquiry, self.book.diagnosis), arguments)
        except ToolError:
            raise
        except Exception:
            log.exception("The tool %s broke", tool.name)
            raise ToolError("This tool broke. Use another.") from None

    def _keep(self, tool: ReadTool, output: Output) -> list[Exhibit]:
        exhibits = []
        for place, evidence in enumerate(output.evidence):
            if output.chart and not place:
                evidence = evidence.model_copy(update={"chart": output.chart})
            readings = tuple(each for each in output.readings if each.evidence == evidence.id)
            change = output.changes.get(evidence.id)
            exhibits.append(
                Exhibit(evidence, evidence.summary, tool.name, tool.area, readings, change)
            )
        self.book.exhibits.update({exhibit.handle: exhibit for exhibit in exhibits})
        return exhibits

    async def _picture(self, chart: Chart | None) -> bytes | None:
        if chart is None:
            return None
        try:
            async with self._drawing:
                return await self.draw(chart)
        except Exception:
            log.exception("A graph could not be drawn")
            return None


@cache
def with_why(tool: ReadTool) -> type[BaseModel]:
    why = Field(description="What this would show, in a few words")
    return create_model(tool.arguments.__name__, __base__=tool.arguments, why=(str, why))
