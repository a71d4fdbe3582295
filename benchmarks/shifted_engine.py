"""One case's investigation, run again with some of the engine's numbers shifted or switched off.

The case is read once. Only the steps that read a shifted number are repeated, so the engine
judges the same data each time, and can't ask for more.
"""

import asyncio
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast
from unittest.mock import patch

import numpy as np

from incidents.diagnosis.diagnosis import Diagnosis
from investigations.engine import weights
from investigations.engine.clue import Clue
from investigations.engine.detect import examination, shapes
from investigations.engine.detect.examination import Check, Examination, examine, tidied
from investigations.engine.detectors import DETECTORS
from investigations.engine.scene import Scene, SourceRecords
from investigations.inquiry import Inquiry
from investigations.offload import Offload
from investigations.settings import EngineSettings
from response.assess import assess, conclude

_SHAPES_IN = shapes.clues_in
GROUPS = {name: group for name, group in vars(weights).items() if name.isupper()}
NUMBERS: dict[str, float] = {
    f"{name}.{field}": value
    for name, group in GROUPS.items()
    for field, value in vars(group).items()
}

# The value that switches a number's rule off. A number that isn't here defines something, such as
# a window or a level of significance, or bounds cost.
_OFF_AT = {
    # No floor, no bonus, or no such clue.
    0: """
        SERIES.scrape_lag SERIES.stale_steps SHIFTS.least_spread SHIFTS.least_spread_of_one
        SHIFTS.jump_quantile SHIFTS.foot SHIFTS.chance_surprise SIZES.idle_cores
        SIZES.idle_bytes_a_second SIZES.sliver SIZES.noticeable_delay EVENTS.failing
        EVENTS.over_below SIGNALS.strong SIGNALS.odd SIGNALS.agreement SIGNALS.restart
        SIGNALS.briefly_silent LEAKS.strength LEAKS.least_pace STATES.frozen ALERTS.stated
        ALERTS.named_mode CLUSTER.lingers_from CLUSTER.warning_alone TRACES.own_time
        TRACES.network_gap TRACES.vanished_call LOGS.missing_from_requests
        LOGS.missing_from_a_service LOGS.routine LOGS.unfinished CLOSER.routine SHAPES.wrong_state
        SHAPES.failing SHAPES.held_up SHAPES.new_outcome SHAPES.time_spent SHAPES.shrunk
        SHAPES.growth SHAPES.blocked_growth SHAPES.time_spent_growth SHAPES.least_backlog
        SHAPES.least_outcome SHAPES.counter_steps SHAPES.counter_moves SHAPES.fewest_metrics
        TIMING.blurred_steps LINKS.broken_by_a_guess BLAME.by_own_calls BLAME.by_time_outs
        BLAME.victims_power SCORES.further_clues SCORES.unseen_callee REPORT.worth_naming
        REPORT.worth_listing
    """,
    # No discount, no power, or no cap on a share.
    1: """
        CLUES.misfit SERIES.counter_resets SHIFTS.recovery_share SHIFTS.full_samples
        SHIFTS.if_fallen_back EVENTS.seldom SIGNALS.beside_its_share STATES.borne_out ALERTS.vague
        ALERTS.unfelt CHANGES.for_strain CLOSER.other_parts CLOSER.daily_quantile SHAPES.shrunk_to
        TIMING.complaint_by_rule TIMING.complaint_by_events TIMING.trust TIMING.symptom_power
        TIMING.earlier_power LINKS.likely LINKS.unusual LINKS.unconnected LINKS.past_healthy
        LINKS.past_unmeasured LINKS.felt LINKS.broken_by_its_host BLAME.excused BLAME.covering
        BLAME.part_power BLAME.rare_call_power BLAME.starkness_power BLAME.expected
        BLAME.harmless_calls BLAME.passed_on BLAME.of_its_host BLAME.beside_harm
        BLAME.not_as_expected BLAME.unfelt_strain SCORES.narrowed SCORES.sharpness SCORES.surest
        REPORT.unsure REPORT.unexplained
    """,
    # Any size counts in full.
    1e-9: """
        SHIFTS.surprise_half SIZES.change_half SIZES.failures_half SIZES.share_half
        SIZES.latency_half SIZES.growth_half STATES.shifted_half TRACES.delay_growth_half
        TRACES.delay_half CHANGES.late_report SHAPES.failures_half SHAPES.delay_half
        SHAPES.time_spent_half SHAPES.outcomes_half TIMING.slack
    """,
    # No cap, and no fading.
    1e9: """
        SHIFTS.recovery SHIFTS.full_seconds SHIFTS.telling_samples SHIFTS.most_surprise
        SHIFTS.precedents_half SIZES.most_growth SIGNALS.restart_habit_half SIGNALS.least_silence
        LEAKS.below_the_highest CLUSTER.many_victims CLUSTER.lingers_until CHANGES.delay_half
        TIMING.before_alert_half TIMING.after_alert_half
    """,
    # No least difference.
    -1e9: """
        TRACES.fewer_calls
    """,
}
# These only set one kind of case apart from another.
_OFF_AS = {
    "SIZES.memory_half": "SIZES.growth_half",
    "SIGNALS.down": "SIGNALS.strong",
    "SIGNALS.moderate": "SIGNALS.strong",
    "SIGNALS.hint": "SIGNALS.odd",
    "SCORES.nobody_if_calm": "SCORES.nobody_if_hurt",
    "SCORES.nobody_if_hurt": "SCORES.nobody_if_calm",
    "SCORES.nobody_if_mapped": "SCORES.nobody_if_hurt",
}
OFF: dict[str, float] = {name: off for off, names in _OFF_AT.items() for name in names.split()}
OFF |= {name: NUMBERS[other] for name, other in _OFF_AS.items()}


class Answer(NamedTuple):
    scores: tuple[tuple[str, float], ...]  # the first suspect first
    confidence: float
    cause: str | None
    card: tuple[object, ...]  # the severity, the decision, the impact, and what is ruled out


def shifted(value: float, factor: float) -> float:
    """A count moves by at least one, and a share stays a share."""
    if isinstance(value, int):
        return value + (1 if factor > 1 else -1) * max(1, round(abs(value * factor - value)))
    return min(value * factor, 1.0) if value < 1 else value * factor


@contextmanager
def set_to(values: Mapping[str, float]) -> Iterator[None]:
    def put(name: str, value: float) -> None:
        group, field = name.split(".")
        object.__setattr__(GROUPS[group], field, value)

    try:
        for name, value in values.items():
            put(name, value)
        yield
    finally:
        for name in values:
            put(name, NUMBERS[name])


@contextmanager
def noting_reads() -> Iterator[set[str]]:
    read: set[str] = set()
    kinds = {name: type(group) for name, group in GROUPS.items()}

    def spy(name: str, kind: type) -> type:
        def get(group: object, field: str) -> Any:
            read.add(f"{name}.{field}")
            return kind.__getattribute__(group, field)  # type: ignore[call-arg, arg-type]

        return type(kind.__name__, (kind,), {"__getattribute__": get})

    try:
        for name, kind in kinds.items():
            object.__setattr__(GROUPS[name], "__class__", spy(name, kind))
        yield read
    finally:
        for name, kind in kinds.items():
            object.__setattr__(GROUPS[name], "__class__", kind)


class ShiftedEngine:
    def __init__(self, inquiry: Inquiry) -> None:
        self._found: dict[str, tuple[list[Clue], set[str]]] = {}  # with the numbers read
        self._shifted: Collection[str] = ()
        self._is_tidied_alike = True
        real = self._investigate(inquiry)
        with noting_reads() as self._read_to_tidy:
            self._tidied = tidied(self._scene)
        with noting_reads() as self.read_early:
            self._exam = self._examine()
        self.read_early |= self._read_to_tidy
        self._shaped: dict[int, list[Clue]] = {}  # by the reading's id
        with noting_reads() as self.read_late:
            self.usual = self._answer(self._exam)
        if self.usual != real:
            raise RuntimeError(f"A rerun gives {self.usual}, and not {real}")

    def answer_with(self, values: Mapping[str, float]) -> Answer:
        self._shifted = values.keys()
        with set_to(values):
            is_alike = self.read_early.isdisjoint(values)
            return self._answer(self._exam if is_alike else self._examine())

    def _investigate(self, inquiry: Inquiry) -> Answer:
        diagnoses = []

        async def offload(function: Callable[..., Any], /, *args: Any) -> Any:
            result = function(*args)
            if isinstance(args[0], Scene):
                self._scene = args[0]
            elif isinstance(args[0], Examination):
                self._diagnose, self._first, self._rest = function, args[0], args[1:]
                diagnoses.append(result[0])
            return result

        self._inquiry = replace(inquiry, offload=cast(Offload, offload))
        asyncio.run(assess(self._inquiry, EngineSettings()))
        return self._answer_in(diagnoses[-1])

    def _answer(self, exam: Examination) -> Answer:
        is_usual = exam is self._exam
        first = self._first
        exam = replace(exam, gaps=first.gaps, is_partial=first.is_partial, earlier=first.earlier)
        with patch.object(shapes, "clues_in", self._shapes_in if is_usual else _SHAPES_IN):
            return self._answer_in(self._diagnose(exam, *self._rest)[0])

    def _shapes_in(self, name: str, reading: SourceRecords[Any], exam: Examination) -> list[Clue]:
        """This takes as long as a detector, so its numbers count as read early."""
        if id(reading) not in self._shaped:
            with noting_reads() as read:
                self._shaped[id(reading)] = list(_SHAPES_IN(name, reading, exam))
            self.read_early |= read
        return self._shaped[id(reading)]

    def _answer_in(self, diagnosis: Diagnosis) -> Answer:
        assessment = conclude(self._inquiry, diagnosis).assessment
        ruled_out = {it.service for it in diagnosis.findings if it.role == "ruled_out"}
        return Answer(
            scores=tuple((it.service, it.score) for it in diagnosis.suspects),
            confidence=diagnosis.confidence,
            cause=diagnosis.hypothesis.cause if diagnosis.hypothesis else None,
            card=(assessment.severity, assessment.decision, diagnosis.impact, ruled_out),
        )

    def _examine(self) -> Examination:
        checks = {name: partial(self._check, name, check) for name, check in DETECTORS.items()}
        with patch.multiple(examination, DETECTORS=checks, tidied=self._tidy):
            exam = examine(self._scene)
        if broken := [gap for gap in exam.gaps if gap not in self._first.gaps]:
            raise RuntimeError(f"with {list(self._shifted)} shifted: {broken}")
        return exam

    def _tidy(self, scene: Scene) -> Scene:
        usual = self._tidied
        is_unread = self._read_to_tidy.isdisjoint(self._shifted)
        scene = replace(scene, metrics=usual.metrics) if is_unread else tidied(scene)
        self._is_tidied_alike = is_unread or _are_alike(scene, usual)
        # These take long, and read no number.
        vars(scene).update(span_trees=usual.span_trees, log_entries=usual.log_entries)
        return scene

    def _check(self, name: str, check: Check, scene: Scene) -> list[Clue]:
        if name not in self._found:
            with noting_reads() as read:
                self._found[name] = (list(check(scene)), read)
        clues, read = self._found[name]
        is_alike = self._is_tidied_alike and read.isdisjoint(self._shifted)
        return clues if is_alike else list(check(scene))


def _are_alike(one: Scene, other: Scene) -> bool:
    ours, theirs = ([it for metric in s.metrics for it in metric.series] for s in (one, other))
    return len(ours) == len(theirs) and all(
        np.array_equal(a.times, b.times) and np.array_equal(a.values, b.values)
        for a, b in zip(ours, theirs, strict=True)
    )
