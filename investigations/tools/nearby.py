"""In a large fleet, "all services" means those near the incident. Any other is read by its name."""

from dataclasses import replace

from incidents.diagnosis.diagnosis import Diagnosis
from integrations.protocol.questions import ListCalls
from integrations.protocol.telemetry import SMALL_FLEET, Signal
from investigations.inquiry import Inquiry
from investigations.tools import source_calls
from investigations.tools.tool import ToolError


def knowing(inquiry: Inquiry, diagnosis: Diagnosis) -> Inquiry:
    suspects = [suspect.service for suspect in diagnosis.suspects[:3]]
    return replace(inquiry, involved=(*suspects, *diagnosis.affected))


async def instead_of_all(inquiry: Inquiry, signal: Signal) -> tuple[str, ...]:
    """Empty where all may be read: few services have the signal, or there is no incident."""
    if not (signal.is_broad and inquiry.alerts):
        return ()
    heads = [*inquiry.involved[:1], *filter(None, [inquiry.service])]
    question = ListCalls(window=source_calls.last(inquiry, 60), scope=inquiry.scope)
    calls = source_calls.records_of(await source_calls.ask_if_able(inquiry, question))
    called = [it.callee for head in heads for it in calls if it.caller == head]
    alerting = (alert.service for alert in inquiry.alerts if alert.service)
    if not (names := list(dict.fromkeys((*heads, *inquiry.involved, *alerting, *called)))):
        raise ToolError(f"{signal.breadth:,} services have that signal. Name some of them.")
    return tuple(sorted(names[:SMALL_FLEET]))
