"""Does this happen at this time every day? A nightly job is no news."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from incidents.values.units import format_value
from integrations.protocol.telemetry import Series
from investigations.engine.clue import SYMPTOMS, Clue, Sign
from investigations.engine.scene import SourceRecords
from investigations.engine.weights import CLOSER, CLUES

DAYS = (1, 2)
LEEWAY = timedelta(minutes=10)
CHECK = "daily_patterns"


def marked(clue: Clue, earlier: Mapping[int, SourceRecords[Series]]) -> Clue:
    """The clue, with a note if every earlier day on record went about as far."""
    shift = clue.shift
    if shift is None or clue.signal is None or clue.sign in (Sign.FAILING, Sign.FAULT):
        return clue
    direction = 1 if shift.after > shift.before else -1
    peaks = {
        days: direction * float(np.quantile(direction * series.values, CLOSER.daily_quantile))
        for days, reading in sorted(earlier.items())
        for series in reading.records
        if series.service == clue.service and len(series.values)
    }
    least = min(((peak - shift.before) * direction for peak in peaks.values()), default=0.0)
    if least < CLOSER.as_far_daily * shift.added:
        return clue
    latest = min(peaks)
    when = "on each of the last two days" if len(peaks) > 1 else "on an earlier day too"
    level = format_value(peaks[latest], clue.signal.unit)
    note = Clue(
        service=clue.service,
        claim=f"{clue.service} {clue.signal.title} reached {level} at this time {when}",
        strength=CLOSER.routine,
        origin=earlier[latest].origin,
        check=CHECK,
        topic=clue.topic,
    )
    return replace(clue, routine=note)


def discounted(clues: Sequence[Clue], subject: str | None) -> list[Clue]:
    """Routine counts for little, unless the alert comes daily too: then it may be the cause."""
    notes = {(clue.service, clue.topic): clue.routine for clue in clues if clue.routine}
    own = [clue for clue in clues if clue.service == subject and clue.strength >= CLUES.notable]
    harms = [clue for clue in own if clue.sign in SYMPTOMS] or own
    if harms and (subject, max(harms, key=lambda clue: clue.strength).topic) in notes:
        return list(clues)
    return [
        replace(clue, strength=clue.strength * (1 - note.strength), routine=note)
        if (note := notes.get((clue.service, clue.topic)))
        else clue
        for clue in clues
    ]
