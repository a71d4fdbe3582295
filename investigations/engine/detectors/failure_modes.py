"""Which of the failure modes in the technology files hold, and which signals went the wrong way?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from incidents.alerts.alert import Alert
from incidents.diagnosis.evidence import Chart
from incidents.services.service_map import STORES
from incidents.technologies import Condition, Technology
from integrations.protocol.telemetry import Series
from investigations.engine.clue import Clue, Mode, Sign
from investigations.engine.detect.alerts import metrics_in, metrics_of
from investigations.engine.detect.exporters import out_of_sight
from investigations.engine.detect.shifts import saturating
from investigations.engine.detect.states import State, is_current, judge, states_in, told_of
from investigations.engine.detect.tidying import thinned
from investigations.engine.report.charts import chart_of, line_of, moment
from investigations.engine.scene import Origin, Scene, SourceRecords
from investigations.engine.weights import ALERTS, SIGNALS, STATES
from messages.markup import wording

_LEAD_IN_SECONDS = 900.0  # shown before a state began


def check(scene: Scene) -> Iterator[Clue]:
    for technology, reading, states in scene.derived(_looked_for):
        sick = {state.component for state in states if state.holds}
        for state in states:
            if state.holds:
                stating = [it for it in scene.alerts if _states(it, state, technology)]
                yield _clue(state, technology, reading.origin, states).as_stated_by(stating)
            elif state.component not in sick:
                for alert in scene.alerts:
                    if alert.firing and _names(alert, state):
                        clue = _clue(state, technology, reading.origin, states)
                        yield _on_the_word_of(alert, clue)
        yield from _shifts(technology, reading, scene)


def well(scene: Scene) -> dict[str, Clue]:
    """For each component that shows none of its failure modes, those that were looked for."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    origins, sick = {}, set()
    for technology, reading, states in scene.derived(_looked_for):
        for state in (it for it in states if it.mode.effect != "risk"):
            sick.update([state.component] * state.holds)
            # What a client or a proxy sees of it is too little to clear it.
            if not technology.signals[state.mode.when[0].signal].about:
                names[state.component][state.name] = None
                origins[state.component] = reading.origin
    return {
        name: Clue(
            service=name,
            claim=f"{name} shows none of these failures: {wording.listed(list(modes), 5)}",
            strength=0,
            origin=origins[name],
            check="ruled_out",
        )
        for name, modes in names.items()
        if name not in sick
    }


def _looked_for(scene: Scene) -> list[tuple[Technology, SourceRecords[Series], list[State]]]:
    unseen, found = out_of_sight(scene), []
    for technology, reading in scene.technologies:
        states = states_in(technology, reading.records, scene.as_of.timestamp())
        # That it is down may be known from elsewhere. All else was last heard from the exporter.
        kept = [
            state
            for state in states
            if state.component not in unseen or (state.holds and state.mode.trouble == "down")
        ]
        found.append((technology, reading, kept))
    return found


def _names(alert: Alert, state: State) -> bool:
    """By its name, and of this very instance or part."""
    ours = state.labels
    agrees = all(alert.labels.get(label, text) == text for label, text in ours.items())
    return alert.service == state.component and agrees and state.mode.is_stated_by(alert.name)


def _states(alert: Alert, state: State, technology: Technology) -> bool:
    if alert.service != state.component:
        return False
    read = metrics_in(technology.signals[state.mode.when[0].signal].query) - {"up"}
    return _names(alert, state) or not read.isdisjoint(metrics_of(alert))


def clue_of(state: State, origin: Origin) -> Clue:
    mode = state.mode
    return Clue(
        service=state.component,
        claim=state.claim,
        strength=mode.strength * state.certainty,
        origin=origin,
        sign=Sign(mode.effect),
        onset=state.since,
        cause=state.say(mode.cause),
        next_check=mode.next_check and state.say(mode.next_check),
        topic=state.name,
        trouble=mode.trouble,
        mode=Mode(
            state.name,
            remedy=mode.remedy and state.say(mode.remedy),
            avoid=mode.avoid and state.say(mode.avoid),
        ),
        chart=chart_for(state),
    )


def _clue(state: State, technology: Technology, origin: Origin, peers: Sequence[State]) -> Clue:
    clue = clue_of(state, origin)
    cause, instance = clue.cause or "", state.labels.get("instance", "")
    alike = [it for it in peers if (it.component, it.name) == (state.component, state.name)]
    is_one_of_several = len({it.labels.get("instance") for it in alike}) > 1
    if technology.kind in STORES and is_one_of_several and not all(it.holds for it in alike):
        cause += f" (instance {instance})" * (instance not in cause)
    depth = list(technology.modes).index(state.name)
    read_by = (technology.name, tuple(state.mode.signals))
    mode = clue.mode and replace(clue.mode, depth=depth, read_by=read_by)
    return replace(clue, cause=cause, mode=mode)


def _on_the_word_of(alert: Alert, clue: Clue) -> Clue:
    """The team's threshold is lower than the file's. Its words lead, with the file's advice."""
    return replace(
        clue,
        strength=ALERTS.named_mode,
        onset=alert.started_at.timestamp(),
        cause=wording.as_a_cause(clue.service, alert.title),
    ).as_stated_by([alert])


def chart_for(state: State) -> Chart:
    title, series = state.claim.partition("; ")[0], thinned(state.series)
    if state.shift:
        return chart_of(title, state.unit, [(state.component, series)], state.shift)
    since = state.since or float(series.times[-1])
    return Chart(
        title=title,
        unit=state.unit,
        lines=(line_of(state.component, series, since - _LEAD_IN_SECONDS),),
        onset=moment(since) if state.since and since > series.times[0] else None,
    )


def _shifts(technology: Technology, reading: SourceRecords[Series], scene: Scene) -> Iterator[Clue]:
    for series in reading.records:
        name = series.labels.get("signal", "")
        gauge = technology.signals.get(name)
        if not (gauge and gauge.worse and is_current(series, scene.as_of.timestamp())):
            continue
        verdict = judge(Condition(name, gauge.worse == "higher"), series, gauge.unit)
        if shift := verdict.shift:
            size = saturating(shift.share, half=STATES.shifted_half)
            claim = f"{series.service} {told_of(gauge, series, verdict.detail)}"
            yield Clue(
                service=series.service,
                claim=claim,
                strength=SIGNALS.hint * verdict.certainty * size,
                origin=reading.origin,
                sign=Sign.HINT,
                onset=shift.onset,
                topic=name,
                chart=chart_of(claim, gauge.unit, [(series.service, thinned(series))], shift),
            )
