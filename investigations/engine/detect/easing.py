"""A fault that has paused leaves nothing to find now, so the scene is wound back to its end."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from incidents.diagnosis.diagnosis import EASING
from incidents.values.units import Unit, format_value
from integrations.protocol.telemetry import Series
from investigations.engine.clue import Clue, Sign
from investigations.engine.detect.alerts import kind_of, with_subjects
from investigations.engine.detect.examination import REQUEST_KINDS, Examination, examine, tidied
from investigations.engine.detectors import signals
from investigations.engine.rank.timing import SIGN_OF_KIND
from investigations.engine.report.charts import line_of, moment
from investigations.engine.scene import Metric, Scene, SourceRecords
from investigations.engine.weights import CLUES, SHIFTS, SIGNALS


class _Ending(NamedTuple):
    at: float  # its last unusual sample
    recovery: Clue
    lasted: bool


def as_it_was(scene: Scene) -> Examination | None:
    """None unless the alerting service suffered at about the time of the alert, and has stopped."""
    now = tidied(with_subjects(scene))
    signs = {SIGN_OF_KIND.get(kind_of(alert)) for alert in now.alerts}
    endings = [
        ending
        for metric in now.metrics
        if metric.signal.kind in REQUEST_KINDS and not metric.signal.outbound
        if not signs.isdisjoint((None, SIGN_OF_KIND[metric.signal.kind]))
        for series in metric.current()
        if series.service == now.service and (ending := _ending(now, metric, series))
    ]
    last = max((it for it in endings if it.lasted), key=lambda it: it.at, default=None)
    if not last or any(scene.as_of.timestamp() - it.at < SIGNALS.least_silence for it in endings):
        return None
    exam = examine(_until(scene, last.at))
    clues = [_drawn_until_now(clue, now) for clue in exam.clues]
    return replace(exam, clues=clues, recovery=last.recovery)


def _ending(scene: Scene, metric: Metric, series: Series) -> _Ending | None:
    for at in series.times[series.times >= scene.alerted_at - SIGNALS.lately][::-1].tolist():
        earlier = replace(metric, series=_cut([series], at))
        for clue in signals.clues_in(earlier, scene.traffic):
            if clue.strength >= CLUES.notable and not clue.is_over:
                # Healthy services have blips, and something always moved at the same time.
                lasted = at - (clue.onset or at) >= SHIFTS.recovery
                return _Ending(at, _recovery(metric, series, at), lasted)
    return None


def _recovery(metric: Metric, series: Series, after: float) -> Clue:
    unit, later = metric.signal.unit, series.times[series.times > after]
    level = format_value(float(series.values[-1]), unit)
    return Clue(
        service=series.service,
        claim=f"{series.service} {metric.signal.title} has eased"
        + f", and is now {level}" * (unit is not Unit.UNKNOWN),
        strength=0,
        origin=metric.origin,
        sign=Sign.HINT,
        onset=float(later[0]) if len(later) else after,
        check=EASING,
    )


def _until(scene: Scene, end: float) -> Scene:
    """Changes and what is known only of now stay as they are."""

    def cut(found: SourceRecords[Series]) -> SourceRecords[Series]:
        return replace(found, records=_cut(found.records, end))

    return replace(
        scene,
        as_of=moment(end),
        metrics=[replace(it, series=_cut(it.series, end)) for it in scene.metrics],
        alert_series=list(map(cut, scene.alert_series)),
        technologies=[(technology, cut(found)) for technology, found in scene.technologies],
        logs=[replace(it, records=[r for r in it.records if r.time <= end]) for it in scene.logs],
        spans=[
            replace(it, records=[r for r in it.records if r.start <= end]) for it in scene.spans
        ],
    )


def _cut(found: Sequence[Series], end: float) -> list[Series]:
    counts = ((it, int(it.times.searchsorted(end, "right"))) for it in found)
    return [replace(it, times=it.times[:n], values=it.values[:n]) for it, n in counts if n]


def _drawn_until_now(clue: Clue, now: Scene) -> Clue:
    if not (clue.chart and clue.signal and len(clue.chart.lines) == 1):
        return clue
    line = clue.chart.lines[0]
    own = (it for metric in now.metrics if metric.signal == clue.signal for it in metric.series)
    if (series := next((it for it in own if it.service == clue.service), None)) is None:
        return clue
    lines = (line_of(line.label, series, line.times[0]),)
    return replace(clue, chart=clue.chart.model_copy(update={"lines": lines}))
