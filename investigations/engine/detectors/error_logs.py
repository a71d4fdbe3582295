"""Which error lines are new, or far more common than they were?"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from incidents.values.mentions import LOG_LINE, mentions
from investigations.engine.clue import Clue, Sign
from investigations.engine.detect.events import ShareShift, find_share_shift
from investigations.engine.detect.log_templates import Template, TemplatedLine, error_in
from investigations.engine.detect.phrases import phrase_of
from investigations.engine.rank.call_graph import CallGraph
from investigations.engine.scene import Origin, Scene
from investigations.engine.weights import EVENTS, LOGS

MOST_TEMPLATES = 200
_CONNECTION = re.compile(r"connect|refused|unreachable|unavailable|no such host", re.I)


def check(scene: Scene) -> Iterator[Clue]:
    graph = scene.derived(CallGraph.of)
    for origin, entries in scene.log_entries:
        by_service: dict[str, list[TemplatedLine]] = defaultdict(list)
        errors: dict[Template, list[TemplatedLine]] = defaultdict(list)
        for entry in entries:
            by_service[entry.template.service].append(entry)
            if entry.template.trouble:
                errors[entry.template].append(entry)
        weighed = any(entry.weight != 1 for entry in entries)
        ticks = _ticks(origin, entries, weighed) if errors and _is_all_errors(entries) else []
        commonest = sorted(errors.values(), key=len, reverse=True)[:MOST_TEMPLATES]
        for lines in commonest:
            template = lines[0].template
            if len(lines) < EVENTS.fewest:
                break
            own = by_service[template.service]
            if ticks:
                shift = _surge(template, sorted([*lines, *ticks], key=lambda entry: entry.time))
            else:
                # A service that logs only when it fails has no lines of its own to compare with.
                shift = _surge(template, entries if _is_all_errors(own) else own)
            if shift:
                clue = _clue(origin, lines, shift, weighed)
                yield clue
                yield from _unreachable(clue, lines[-1].text, graph)


def _is_all_errors(entries: Sequence[TemplatedLine]) -> bool:
    return sum(not entry.template.trouble for entry in entries) < EVENTS.fewest


def _ticks(origin: Origin, entries: Sequence[TemplatedLine], weighed: bool) -> list[TemplatedLine]:
    """Where only errors are logged, the clock stands in for the routine lines."""
    # An answer that was cut short says nothing of the time before its first line.
    is_cut = origin.partial and not weighed
    start = entries[0].time if is_cut else origin.window.start.timestamp()
    step = (origin.window.end.timestamp() - start) / LOGS.ticks
    tick = Template("", "", trouble=False)
    return [TemplatedLine(start + step * number, tick, None, "", 1) for number in range(LOGS.ticks)]


def _unreachable(clue: Clue, text: str, graph: CallGraph) -> Iterator[Clue]:
    """A line that says whom it could not reach points there."""
    if not _CONNECTION.search(text):
        return
    named = {it for it in graph.callees(clue.service) if mentions(text, it, LOG_LINE)}
    above = {clue.service, *graph.dependents(clue.service)}
    for callee in sorted(named | (graph.named_in(text) - above)):
        yield replace(
            clue,
            service=callee,
            cause=f"{callee} can't be reached",
            trouble="down",
            phrase=None,
            next_check=f"Check the status and events of {callee}.",
            witness=clue.service,
        )


def _surge(template: Template, entries: Sequence[TemplatedLine]) -> ShareShift | None:
    """Each request counts once, however many lines it wrote."""
    requests: dict[object, tuple[float, bool]] = {}
    for index, entry in enumerate(entries):
        time, marked = requests.get(entry.trace_id or index, (entry.time, False))
        requests[entry.trace_id or index] = (time, marked or entry.template is template)
    times, marks = zip(*requests.values(), strict=True)
    return find_share_shift(times, marks)


def _clue(origin: Origin, lines: list[TemplatedLine], shift: ShareShift, weighed: bool) -> Clue:
    service = lines[0].template.service
    since = [entry for entry in lines if entry.time >= shift.onset]
    count = round(sum(entry.weight for entry in since))
    times = f"{count:,} times"
    if count != len(since):
        times = f"about {times}"
    elif origin.partial and not weighed:
        times = f"at least {times}"
    novelty = 1 - shift.before / shift.after
    label = "New error" if len(since) == len(lines) else "An old error has surged"
    return Clue(
        service=service,
        claim=f"{label} in {service}, {times}: {error_in(lines[-1].text)}",
        strength=EVENTS.failing * shift.certainty * novelty,
        origin=origin,
        sign=Sign.FAILING,
        onset=shift.onset,
        cause=f"{service} is raising errors",
        next_check=f"Read that error in the logs of {service}.",
        phrase=phrase_of(lines[-1].text),
    )
