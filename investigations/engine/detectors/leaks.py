"""Whose memory or disk fills steadily? A slow climb never looks sudden, so has its own test."""

import math
from collections.abc import Iterator

import numpy as np

from incidents.values.units import Unit, base_of
from integrations.protocol.telemetry import Kind, Series
from investigations.engine.clue import Clue, Sign
from investigations.engine.detect.shifts import Shift, saturating, step_of
from investigations.engine.report.charts import chart_of, movement
from investigations.engine.scene import Scene
from investigations.engine.weights import LEAKS, SERIES, SHIFTS, SIZES

WORDS = {
    Kind.MEMORY: ("{} is leaking memory", "Take a heap profile of {}, and check its limit."),
    Kind.DISK: ("{} is filling its disk", "See what is growing on the disk of {}."),
}


def check(scene: Scene) -> Iterator[Clue]:
    for metric in scene.metrics:
        signal = metric.signal
        base, factor = base_of(signal.unit)
        # A disk metric with no unit is more often a flow than a level.
        unitless_memory = signal.kind is Kind.MEMORY and base is Unit.UNKNOWN
        if signal.kind not in WORDS or not (base in (Unit.BYTES, Unit.RATIO) or unitless_memory):
            continue
        for series in metric.current(missed=1):
            if not series.service or not (climb := _climb(series)):
                continue
            size = saturating(math.log(climb.after / climb.before), half=SIZES.memory_half)
            if base is Unit.RATIO:
                headroom = max(1 / factor - climb.before, 1e-9)
                size = saturating(climb.added / headroom, half=SIZES.share_half)
            claim = f"{series.service} {signal.title} steadily {movement(climb, signal.unit)}"
            cause, next_check = (text.format(series.service) for text in WORDS[signal.kind])
            yield Clue(
                service=series.service,
                claim=claim,
                strength=LEAKS.strength * size,
                origin=metric.origin,
                sign=Sign.STRAIN,
                onset=climb.onset,
                cause=cause,
                next_check=next_check,
                trouble="leak" if signal.kind is Kind.MEMORY else "disk",
                topic="host " * signal.shared + signal.kind,
                signal=signal,
                shift=climb,
                chart=chart_of(claim, signal.unit, [(series.service, series)], climb),
            )


def _climb(series: Series) -> Shift | None:
    """The steady rise to a recent peak. The peak may be just past, if it ended in a kill."""
    values = series.values
    tail = max(2, int(len(values) * SHIFTS.recovery_share))
    peak = len(values) - 1 - int(values[::-1][:tail].argmax())
    floor = float(values[: peak + 1].min())
    rise = float(values[peak]) - floor
    if min(floor, rise) <= 0 or values[peak] < values.max() - rise * LEAKS.below_the_highest:
        return None
    start = int(np.flatnonzero(values[: peak + 1] <= floor + rise * SHIFTS.foot)[-1])
    stretches = min(peak - start, SERIES.climb_marks)
    if stretches < LEAKS.fewest_stretches:
        return None
    gains = np.diff(values[np.linspace(start, peak, stretches + 1).astype(int)])
    if gains.min() < rise / stretches * LEAKS.least_pace:
        return None
    onset = float(series.times[start])
    return Shift(
        onset=onset,
        before=float(values[start]),
        after=float(values[peak]),
        certainty=1.0,
        normal=(floor, floor + rise * SHIFTS.foot),
        midpoint=None,  # a leak may begin to hurt at any point of its climb
        samples=peak - start,
        step=step_of(series),
    )
