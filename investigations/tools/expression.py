"""A query in the source's own language, for what no signal covers."""

import re
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from incidents.values.units import Unit
from integrations.protocol.metric_names import infer
from integrations.protocol.questions import ListSignals, ReadExpression
from integrations.protocol.telemetry import Kind, Signal
from investigations.inquiry import Inquiry
from investigations.tools import source_calls
from investigations.tools.arguments import ANY_CASE, Arguments, LongMinutes, text_up_to
from investigations.tools.metrics import across, metric_of, step_for
from investigations.tools.summary import clipped
from investigations.tools.tool import Output, ReadTool, ToolError

MOST_SERIES = 500
MOST_SELECTED = 2000  # stored series, for an incident in a large fleet

_STRING = r"""(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|`[^`]*+`)"""
_SELECTOR = re.compile(rf"""\{{(?:{_STRING}|[^{{}}"'`\#])*+\}}""", re.S)
# Only with a string, or these functions, can a query write a label that no series has.
_WRITES_LABELS = re.compile(r"""["'`#\\]|\babsent""", re.I)
_GROUPING = re.compile(r"\b(?:by|without) ?\([\w, ]*\)|\[\d+[smh]\]")
# One metric, at most grouped or made a rate. With no operator, it can make up no number.
_AS_STORED = re.compile(
    r"(?:histogram_quantile\((0\.\d{1,3}),)?((?:(?:sum|avg|min|max|i?rate)\(){0,3})"
    r"((?!(?i:inf|nan)\b)[a-zA-Z_:][\w:]*)\)*"
)

_NO_METRICS = r"\b(?:by|without|on|ignoring|group_left|group_right)\s*\([^)]*\)|\[[^]]*\]"
_SELECTION = re.compile(
    rf"{_NO_METRICS}|((?<![\w.])[a-zA-Z_:][\w:]*+\s*+(?!\(|by\b|without\b)(?:{_SELECTOR.pattern})?"
    rf"|{_SELECTOR.pattern})",
    re.S,
)
_KEYWORDS = {"and", "or", "unless", "bool", "offset", "atan2", "group_left", "group_right"}


class ExpressionArguments(Arguments):
    expression: Annotated[str, text_up_to(2000)] = Field(description="PromQL")
    unit: Annotated[Unit, ANY_CASE]
    minutes: LongMinutes


async def _run(inquiry: Inquiry, arguments: ExpressionArguments) -> Output:
    if not arguments.expression:
        raise ToolError("Write an expression.")
    if _WRITES_LABELS.search(_SELECTOR.sub("", arguments.expression)):
        raise ToolError(
            "Quotes may stand only inside {…}. Leave out comments, absent, and functions that "
            "write labels, such as label_replace."
        )
    window = source_calls.last(inquiry, arguments.minutes)
    await _check_breadth(inquiry, arguments.expression)
    question = ReadExpression(
        window=window, scope=inquiry.scope, expression=arguments.expression, step=step_for(window)
    )
    stored = _as_stored(arguments.expression)
    signal = stored or Signal("expression", Kind.OTHER, arguments.unit, "query result")
    results, charts = [], []
    for reply in await source_calls.ask_all(inquiry, question):
        if len(reply.records) > MOST_SERIES:
            raise ToolError(f"That gives {len(reply.records):,} series. Group it with sum by (…).")
        subject = "Result of a free query, which decides what these numbers mean"
        if stored and reply.records:
            subject = f"Stored series, {clipped(stored.title)}, as the query's labels select them"
        metric = metric_of(reply, signal)
        summary, chart = await inquiry.offload(across, metric, subject, source_calls.zero(inquiry))
        results.append((reply, summary))
        charts.append(chart)
    output = source_calls.output(results, next(filter(None, charts), None))
    return replace(output, is_as_stored=True) if stored else replace(output, readings=())


async def _check_breadth(inquiry: Inquiry, expression: str) -> None:
    """Counting the series at one moment costs a small part of reading them."""
    if not inquiry.alerts:
        return
    listing = ListSignals(window=source_calls.last(inquiry, 60), scope=inquiry.scope)
    signals = source_calls.records_of(await source_calls.ask_if_able(inquiry, listing))
    selections = {it.strip() for it in _SELECTION.findall(expression)} - {"", *_KEYWORDS}
    if not (selections and any(signal.is_broad for signal in signals)):
        return
    count = " + ".join(f"(count({it}) or vector(0))" for it in sorted(selections))
    now = source_calls.last(inquiry, 1)
    question = ReadExpression(window=now, scope=inquiry.scope, expression=count, step=60)
    counts = source_calls.records_of(await source_calls.ask_if_able(inquiry, question))
    if (most := max((it.values.max(initial=0) for it in counts), default=0)) > MOST_SELECTED:
        raise ToolError(f"That reads {most:,.0f} series. Select a few services inside {{…}}.")


def _as_stored(expression: str) -> Signal | None:
    """Its title and unit come from the metric's name, and not from the caller."""
    bare = _GROUPING.sub("", " ".join(_SELECTOR.sub("", expression).split()))
    if not (match := _AS_STORED.fullmatch(re.sub(r" *([(),]) *", r"\1", bare.strip()))):
        return None
    quantile, functions, name = match.groups()
    meaning = infer(name.removesuffix("_bucket") if quantile else name)
    unit = Unit.UNKNOWN if meaning.counter else meaning.unit
    if "rate" in functions and not quantile:
        unit = Unit.PER_SECOND
    steps = [f"quantile {quantile}"] * bool(quantile) + functions.split("(")[:-1]
    return Signal("expression", Kind.OTHER, unit, " of ".join((*steps, name)))


RUN_EXPRESSION = ReadTool(
    name="run_expression",
    area="metrics",
    description=(
        "A free query, for what no signal covers. The result can be cited if it is one metric, at "
        "most with sum, avg, min, max, rate or histogram_quantile. Anything else is only a lead."
    ),
    arguments=ExpressionArguments,
    is_available=source_calls.answering(ReadExpression),
    run=_run,
    caller_shapes_result=True,
)
