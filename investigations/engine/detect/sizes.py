"""How much a shift matters in real terms. A surprising one can still be tiny."""

import math

import numpy as np

from incidents.values.units import Unit, base_of
from integrations.protocol.telemetry import Kind, Signal
from investigations.engine.detect.shifts import Shift, middle, saturating
from investigations.engine.scene import Metric
from investigations.engine.weights import SIZES


def size_of(signal: Signal, shift: Shift, typical: float, traffic: float | None) -> float:
    """0 to 1: how much a responder would care, had the shift been certain."""
    base, factor = base_of(signal.unit)
    low, high = sorted((abs(shift.before), abs(shift.after)))
    if signal.kind is Kind.SUCCESS:
        return of_failures(shift.added / whole_of(signal, high))
    if signal.kind is Kind.ERRORS:
        if base is Unit.RATIO:
            return of_failures(shift.added * factor)
        growth = _of_growth(shift, peers=0.0, half=SIZES.growth_half)
        if not traffic:
            return growth
        of_traffic = of_failures(shift.added / traffic)
        # With no unit, the value may be a count or may be a share already.
        return of_traffic if base is Unit.PER_SECOND else (of_traffic + growth) / 2
    if signal.kind is Kind.UP:
        return saturating(shift.added / high, half=SIZES.share_half)
    if signal.kind is Kind.LATENCY:
        return saturating(math.log(high / low), half=SIZES.latency_half)
    if base is Unit.RATIO and high * factor <= SIZES.most_of_a_limit:
        # A share of a limit: what counts is how much of the headroom went.
        headroom = max(1 - low * factor, 1e-9)
        return saturating(shift.added * factor / headroom, half=SIZES.share_half)
    if signal.kind is Kind.TRAFFIC:
        return _of_growth(shift, peers=0.0, half=SIZES.growth_half)
    idle = {Unit.CORES: SIZES.idle_cores, Unit.BYTES_PER_SECOND: SIZES.idle_bytes_a_second}
    peers = max(typical, idle.get(base, 0.0) / factor)
    half = SIZES.memory_half if signal.kind is Kind.MEMORY else SIZES.growth_half
    return _of_growth(shift, peers, half)


def is_unnoticeable(signal: Signal | None, shift: Shift | None) -> bool:
    """Latency that grew by a few milliseconds, as it does with load or by chance."""
    if signal is None or shift is None or signal.kind is not Kind.LATENCY:
        return False
    base, factor = base_of(signal.unit)
    return base is Unit.SECONDS and shift.added * factor < SIZES.noticeable_delay


def typical_level(metric: Metric) -> float:
    """What the services usually show or, if most show nothing, a sliver of the highest."""
    usual = middle(np.array([abs(middle(series.values)) for series in metric.series]))
    return max(usual, max(float(series.values.max()) for series in metric.series) * SIZES.sliver)


def whole_of(signal: Signal, highest: float) -> float:
    """The value of a success rate when nothing fails."""
    return 100.0 if signal.unit is Unit.PERCENT or highest > 1 else 1.0


def of_failures(share: float) -> float:
    return share / (share + SIZES.failures_half)


def _of_growth(shift: Shift, peers: float, half: float) -> float:
    """Beside its peers, an idle service that triples its use is still idle."""
    low, high = sorted((abs(shift.before), abs(shift.after)))
    growth = shift.added / max((low + max(low, peers)) / 2, high / SIZES.most_growth)
    return saturating(math.log1p(growth), half)
