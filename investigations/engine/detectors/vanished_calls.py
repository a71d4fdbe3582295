"""Which operations stopped making a call that they nearly always made?"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from incidents.values.units import Unit, format_value
from integrations.protocol.telemetry import Span
from investigations.engine.clue import Clue, Sign
from investigations.engine.detect.events import find_share_shift
from investigations.engine.detect.log_templates import is_trouble
from investigations.engine.detect.span_trees import Operation, SpanTree
from investigations.engine.scene import Scene
from investigations.engine.weights import EVENTS, TRACES


def check(scene: Scene) -> Iterator[Clue]:
    for origin, tree in scene.span_trees:
        for (service, operation), spans in tree.operations.items():
            below = [family.children for family in tree.families[service, operation]]
            if not any(below):
                continue
            made = [{(c.service, c.operation) for c in children} for children in below]
            times = [span.start for span in spans]
            for call, count in sorted(Counter(call for calls in made for call in calls).items()):
                if not EVENTS.fewest <= count <= len(spans) - EVENTS.fewest or is_trouble(call[1]):
                    continue
                absent = [call not in calls for calls in made]
                shift = find_share_shift(times, absent)
                if shift is None or shift.before > EVENTS.seldom:
                    continue
                if not _shortened(made, bisect_left(times, shift.onset), absent):
                    continue
                share = format_value(shift.after, Unit.RATIO)
                claim = f"{share} of {operation} requests in {service} no longer call {call[1]}"
                cut_short = [
                    span
                    for span, lacks in zip(spans, absent, strict=True)
                    if lacks and span.start >= shift.onset
                ]
                last = _last_callee(tree, cut_short)
                if call[0] != service and not tree.is_entry(spans[-1]):
                    # The caller's side of the call is still there, so nobody answered.
                    blamed = {call[0]: f"{call[0]} is not answering"}
                else:
                    blamed = {service: f"{service} is cutting requests short"}
                    if last:
                        blamed[last] = f"{last} is giving {service} bad answers"
                for suspect, cause in blamed.items():
                    yield Clue(
                        service=suspect,
                        claim=f"{claim}: they end after {last}" if suspect == last else claim,
                        strength=TRACES.vanished_call * shift.certainty,
                        origin=origin,
                        sign=Sign.FAILING,
                        onset=shift.onset,
                        cause=cause,
                        next_check=f"Compare a new trace of {operation} with an older one.",
                    )


def _shortened(made: Sequence[set[Operation]], onset: int, absent: Sequence[bool]) -> bool:
    """The call is gone with nothing in its place. Another branch is only a change of input."""
    before = [len(calls) for calls, lacks in zip(made[:onset], absent, strict=False) if not lacks]
    after = [len(calls) for calls, lacks in zip(made[onset:], absent[onset:], strict=True) if lacks]
    return fmean(after) <= fmean(before) - TRACES.fewer_calls


def _last_callee(tree: SpanTree, spans: Sequence[Span]) -> str | None:
    """The service whose answer is the last thing that most of these spans do."""
    last: Counter[str] = Counter()
    for span in spans:
        below = span
        while below.service == span.service and tree.children(below):
            below = tree.children(below)[-1]
        if below.service != span.service:
            last[below.service] += 1
    return next((name for name, count in last.most_common(1) if count > len(spans) / 2), None)
