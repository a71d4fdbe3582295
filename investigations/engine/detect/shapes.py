"""Metrics that no file describes, read by their shapes: a flag that flipped, a value at its limit,
errors where there were none, a backlog that only grows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from incidents.diagnosis.diagnosis import Trouble
from incidents.services.service_map import STORES
from incidents.values.units import Unit, base_of, format_value
from integrations.prometheus.exporters import relinked, selector_of
from integrations.protocol.metric_names import infer
from integrations.protocol.telemetry import Kind, Series
from investigations.engine.clue import SYMPTOMS, Clue, Mode, Sign
from investigations.engine.detect.alerts import metrics_of
from investigations.engine.detect.examination import Examination
from investigations.engine.detect.exports import (
    BAD,
    BLOCKING,
    FAILURES,
    GOOD,
    IN_USE,
    LEFT,
    REFUSALS,
    RETURNS,
    SUBJECTS,
    SUCCESSES,
    TAKERS,
    WAITING,
    WAITS,
    Export,
    exports_of,
    words_in,
)
from investigations.engine.detect.shifts import Shift, saturating
from investigations.engine.report.charts import chart_of, movement
from investigations.engine.scene import Origin, SourceRecords
from investigations.engine.weights import CLUES, SHAPES, SHIFTS, SIGNALS, SIZES, STATES

CHECK = "shapes"
_LEVELS = ("down", "unhealthy", "full", "without consumers")  # wrong from their first sample
_FULL = {"conn": "out of connections", "mem": "full, and out of memory"}  # by a name's stem
_DEPTH = 100  # of a mode, which puts it below those of files


@dataclass(frozen=True)
class _Shape:
    mode: str
    cause: str  # follows the component's name
    shift: Shift
    strength: float
    trouble: Trouble = "other"
    sign: Sign = Sign.FAULT
    if_it_serves: Sign = Sign.FAULT  # in a service, the same may come from a dependency


def _flag(export: Export, others: Sequence[Export]) -> _Shape | None:
    values = export.series.values
    if (
        export.is_counter
        or not np.isin(values, (0, 1)).all()
        or np.count_nonzero(np.diff(values)) > 1
    ):
        return None
    if export.fall and export.name.endswith("_up"):
        return _Shape("down", "is down", export.fall, SIGNALS.down, "down")
    if export.fall and export.words & GOOD and not export.words & (WAITING | LEFT):
        cause = f"reports that “{export.title}” is no longer true"
        return _Shape("unhealthy", cause, export.fall, SHAPES.wrong_state)
    if export.rise and export.words & BAD:
        cause = f"reports that “{export.title}” is now true"
        return _Shape("unhealthy", cause, export.rise, SHAPES.wrong_state)
    return None


def _at_its_limit(export: Export, others: Sequence[Export]) -> _Shape | None:
    if export.is_counter:
        return None
    if export.words & LEFT:
        if not (fall := export.fall) or export.now > fall.before * SHAPES.run_out:
            return None
        cause = f"has run out: {export.title} is {format_value(export.now, export.unit)}"
        return _Shape(
            "full", cause, fall, SHAPES.wrong_state, "saturation", if_it_serves=Sign.BACKLOG
        )
    base, factor = base_of(export.unit)
    is_a_share = base is Unit.RATIO and export.words & IN_USE and "cpu" not in export.words
    if is_a_share and (rise := export.rise) and rise.before < SHAPES.nearly / factor <= export.now:
        cause = f"is full: {export.title} is at {format_value(export.now, export.unit)}"
        return _Shape(
            "full", cause, rise, SHAPES.wrong_state, "saturation", if_it_serves=Sign.BACKLOG
        )
    for limit in others:
        is_fixed = limit is not export and limit.now > 1
        if not (is_fixed and limit.is_a_limit and export.is_beside(limit)):
            continue
        is_kin = limit.stem <= export.stem if limit.stem else limit.unit is export.unit
        is_near = SHAPES.nearly <= export.now / limit.now <= SIZES.most_of_a_limit
        if not (is_kin and is_near) or limit.rise:
            continue
        # It rose to the limit, or the limit was lowered to it.
        rose = export.rise and export.rise.before < SHAPES.nearly * limit.now
        if shift := export.rise if rose else limit.fall:
            now, most = (format_value(it.now, export.unit) for it in (export, limit))
            full = next((said for stem, said in _FULL.items() if stem in export.stem), "full")
            cause = f"is {full}: {export.title} is at {now}, and its limit is {most} ({limit.name})"
            return _Shape(
                "full", cause, shift, SIGNALS.strong, "saturation", if_it_serves=Sign.BACKLOG
            )
    return None


def _without_takers(export: Export, others: Sequence[Export]) -> _Shape | None:
    if export.is_counter or export.now or not export.words & TAKERS or export.words & FAILURES:
        return None
    if not (fall := export.fall):
        return None
    who = min(export.words & TAKERS)
    cause = f"has no {who} left: {export.title} fell to 0"
    sign = Sign.FAULT if who in ("members", "peers", "nodes") else Sign.BACKLOG
    return _Shape("without consumers", cause, fall, SHAPES.wrong_state, "saturation", sign, sign)


def _blocked(export: Export, others: Sequence[Export]) -> _Shape | None:
    if (
        not export.words & BLOCKING
        or not (rise := export.rise)
        or rise.after < SHAPES.blocked_growth * rise.before
    ):
        return None
    if export.is_counter and not export.words & (WAITS - {"waiters"}):
        return None  # locks are taken all day
    if export.now < rise.after * SHIFTS.high_from or (not export.is_counter and export.now < 1):
        return None
    if export.words & BLOCKING <= {"lock", "locks"} and not export.words & WAITS:
        # Work that is only slow holds its locks for longer too.
        cause = f"has slow or blocked work piling up, judging by its {export.title}"
        return _Shape(
            "piling up", cause, rise, SHAPES.held_up, "saturation", if_it_serves=Sign.BACKLOG
        )
    cause = f"has work that is blocked, or waiting for a lock, judging by its {export.title}"
    return _Shape("blocked", cause, rise, SHAPES.failing, "saturation", if_it_serves=Sign.BACKLOG)


def _backlog(export: Export, others: Sequence[Export]) -> _Shape | None:
    if export.is_counter or not export.words & WAITING or not (rise := export.rise):
        return None
    if (
        export.now < SHAPES.growth * rise.before + SHAPES.least_backlog
        or export.now < SHAPES.nearly * export.series.values.max()
    ):
        return None
    level = f"{export.title} has grown to {format_value(export.now, export.unit)}"
    for other in others:
        if (
            other.is_counter
            and not other.now
            and (fall := other.fall)
            and fall.certainty > CLUES.evident
        ):
            cause = f"has a backlog that is not being processed: {level}, and {other.title} stopped"
            return _Shape(
                "stalled", cause, rise, SHAPES.held_up, "saturation", Sign.BACKLOG, Sign.BACKLOG
            )
    cause = f"has a growing backlog: {level}"
    return _Shape(
        "falling behind", cause, rise, SHAPES.held_up, "saturation", Sign.BACKLOG, Sign.BACKLOG
    )


def _failures(export: Export, others: Sequence[Export]) -> _Shape | None:
    if not export.words & (FAILURES | RETURNS) or not (rise := export.rise):
        return None
    if rise.after < SHAPES.growth * rise.before:
        return None
    events = rise.added * (rise.samples * rise.step if export.is_counter else 1)
    strength = SHAPES.failing * saturating(events, half=SHAPES.failures_half)
    if export.words & RETURNS:
        cause = f"has consumers that keep handing work back, judging by its {export.title}"
        return _Shape("redelivering", cause, rise, strength, "errors", Sign.BACKLOG, Sign.BACKLOG)
    # What it refuses is its own doing, while an error may have come from further down.
    sign = Sign.FAULT if export.words & REFUSALS else Sign.FAILING
    cause = (
        f"is {'refusing work' if sign is Sign.FAULT else 'failing'}, judging by its {export.title}"
    )
    return _Shape("failing", cause, rise, strength, "errors", sign, Sign.FAILING)


def _slowness(export: Export, others: Sequence[Export]) -> _Shape | None:
    base, factor = base_of(export.unit)
    is_a_time = not export.is_counter and infer(export.name).kind is Kind.LATENCY
    if not (is_a_time and base is Unit.SECONDS and (rise := export.rise)):
        return None
    if rise.after < SHAPES.growth * rise.before:
        return None
    strength = SHAPES.held_up * saturating(rise.added * factor, half=SHAPES.delay_half)
    cause = f"is slow, judging by its {export.title}"
    return _Shape("slow", cause, rise, strength, "latency", Sign.SLOW, Sign.SLOW)


def _time_spent(export: Export, others: Sequence[Export]) -> _Shape | None:
    """A counter of time with no count beside it. More work alone seldom multiplies it so."""
    meaning = infer(export.name.removesuffix("_total"))
    base, factor = base_of(meaning.unit)
    if not export.is_counter or base is not Unit.SECONDS or meaning.kind is Kind.CPU:
        return None
    if (
        "idle" in export.words
        or not (rise := export.rise)
        or rise.after < SHAPES.time_spent_growth * rise.before
    ):
        return None
    strength = SHAPES.time_spent * saturating(rise.added * factor, half=SHAPES.time_spent_half)
    cause = f"is slow, judging by its {export.title}"
    return _Shape("slow", cause, rise, strength, "latency", Sign.SLOW, Sign.SLOW)


def _new_outcome(export: Export, others: Sequence[Export]) -> _Shape | None:
    """Much of its work now ends in a way that none did before, whatever that is called."""
    if not export.is_counter or not (rise := export.rise) or rise.before:
        return None
    usual = 0.0
    outcomes: set[str] = set()
    for other in others:
        if other.name == export.name and other.is_counter and other.was_busy:
            labels = other.series.labels
            differing = [k for k, v in export.series.labels.items() if labels.get(k) != v]
            if len(differing) == 1 and differing[0] in export.parts:
                usual += float(other.series.values[-rise.samples :].mean())
                outcomes.add(differing[0])
    if len(outcomes) != 1 or words_in(label := outcomes.pop()) & SUBJECTS:
        return None
    share = rise.after / (rise.after + usual)
    if share < SHAPES.least_outcome or words_in(export.parts[label]) & SUCCESSES:
        return None
    events = rise.added * rise.samples * rise.step
    strength = SHAPES.new_outcome * saturating(events, half=SHAPES.outcomes_half)
    cause = (
        f"has a new outcome, {export.parts[label]:.60}, "
        f"in {format_value(share, Unit.RATIO)} of its {export.title.partition(' (')[0]}"
    )
    return _Shape("failing", cause, rise, strength, "errors", Sign.FAILING, Sign.FAILING)


def _shrunk(export: Export, others: Sequence[Export]) -> _Shape | None:
    """What had stood still, as a setting or a stock of something does, lost half or more."""
    if export.is_counter or np.count_nonzero(np.diff(export.series.values)) != 1:
        return None
    if (
        not (fall := export.fall)
        or not 0 <= export.now <= fall.before * SHAPES.shrunk_to
        or fall.before <= 1
    ):
        return None
    if infer(export.name).kind not in (Kind.OTHER, Kind.UP) or export.words & (LEFT | WAITING):
        return None
    cause = f"has changed: {export.title} {movement(fall, export.unit)}"
    return _Shape("shrunk", cause, fall, SHAPES.shrunk, "other", Sign.HINT, Sign.HINT)


# The first that fits a series counts, and the earlier says more.
_READERS: tuple[Callable[[Export, Sequence[Export]], _Shape | None], ...] = (
    _flag,
    _at_its_limit,
    _without_takers,
    _blocked,
    _backlog,
    _failures,
    _slowness,
    _time_spent,
    _new_outcome,
    _shrunk,
)


def clues_in(component: str, reading: SourceRecords[Series], exam: Examination) -> Iterator[Clue]:
    exports = exports_of(component, reading.records, exam.as_of.timestamp())
    alerts = [(it, metrics_of(it)) for it in exam.alerts if it.service == component]
    has_a_file = exam.graph.kind(component) in STORES
    serves = component in exam.serving and component not in exam.graph.opaque
    serves |= exam.graph.kind(component) == "proxy"
    above = {component, *exam.graph.dependents(component)}
    has_a_limit_fallen = any(each.is_a_limit and each.fall for each in exports)
    for export in exports:
        if not np.ptp(export.series.values) and not has_a_limit_fallen:
            continue
        fitting = ((depth, read(export, exports)) for depth, read in enumerate(_READERS))
        depth, shape = next((pair for pair in fitting if pair[1]), (0, None))
        if shape is None or (has_a_file and shape.sign is Sign.HINT):
            continue
        sign, shift = shape.if_it_serves if serves else shape.sign, shape.shift
        told = _told(component, export, shape)
        certainty = shift.certainty**STATES.borne_out if shape.mode in _LEVELS else shift.certainty
        clue = Clue(
            service=component,
            claim=told if sign in SYMPTOMS or export.name in told else f"{told} ({export.name})",
            strength=shape.strength * certainty,
            origin=_origin_of(export, reading.origin),
            sign=sign,
            onset=shift.onset,
            cause=f"{component} {shape.cause}",
            next_check=f"Look up {export.name} in the manual of {component}, and read its log.",
            check=CHECK,
            topic=shape.mode,
            trouble=shape.trouble,
            mode=None if sign is Sign.HINT else Mode(shape.mode, depth=_DEPTH + depth),
            chart=chart_of(told, export.unit, [(component, export.series)], shift),
        )
        if not (sign in SYMPTOMS and _is_measured(component, sign, exam)):
            yield clue.as_stated_by(alert for alert, read in alerts if export.name in read)
        named = exam.graph.named_in(export.mentions) - above
        if sign in SYMPTOMS and len(named) == 1:
            yield _as_seen_by_a_client(clue, named.pop(), shape)


def _told(component: str, export: Export, shape: _Shape) -> str:
    if shape.mode in ("down", "unhealthy"):
        flag = export.name + "".join(export.title.partition(" (")[1:])
        return f"{component} has turned {'on' if export.now else 'off'} its flag {flag}"
    if shape.shift is export.rise or shape.shift is export.fall:
        return f"{component} {export.title} {movement(shape.shift, export.unit)}"
    return f"{component} {shape.cause}"


def _origin_of(export: Export, whole: Origin) -> Origin:
    query = selector_of(export.series.labels)
    return replace(whole, query=query, link=relinked(whole.link, whole.query, query))


def _is_measured(component: str, sign: Sign, exam: Examination) -> bool:
    """Its requests show this symptom already, and a second metric of it is no cause."""
    return any(
        (it.service, it.sign) == (component, sign) and it.signal and ":" not in it.signal.name
        for it in exam.clues
    )


def _as_seen_by_a_client(clue: Clue, callee: str, shape: _Shape) -> Clue:
    """A metric of waits or failures that names another component is about that one."""
    how = "slow to answer" if shape.sign is Sign.SLOW else "failing the calls from"
    return replace(
        clue,
        service=callee,
        cause=f"{callee} is {how} {clue.service}",
        next_check=f"Call {callee} yourself, and read its log.",
        topic=f"{shape.mode} for {clue.service}",
        witness=clue.service,
    )
