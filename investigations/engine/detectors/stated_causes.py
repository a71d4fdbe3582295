"""Does an alert say what is wrong? It is the team's own statement, and needs no baseline."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from incidents.alerts.alert import ASKED, ROLLOUT, Alert
from incidents.diagnosis.diagnosis import Trouble
from incidents.services.service_map import STORES
from incidents.values.window import Window
from integrations.protocol.telemetry import Kind
from investigations.engine.clue import SYMPTOMS, Clue, Mode, Sign
from investigations.engine.detect.alerts import kind_of, tells_of_harm, words_of
from investigations.engine.detect.log_templates import shortened
from investigations.engine.scene import Origin, Scene
from investigations.engine.weights import ALERTS, CLUES
from messages.markup import wording

CHECK = "stated_causes"
_DEPTH = 1000  # after any measurement
ALERTING = "alerting"  # the mode of an alert whose words match no statement
_BACKLOG = re.compile(r"\b(backlog\w*|lag\w*|queued?|waiting|pending|behind|depth|consumers?)\b")


class Statement(NamedTuple):
    mode: str
    pattern: str
    sign: Sign
    trouble: Trouble
    next_check: str
    remedy: str | None


STATEMENTS = (
    Statement(
        "expiring",
        r"\b(cert\w*|ssl|tls|token|licen[cs]e|domain|secret|credentials?)\b.*\bexpir|expir.*\bcert",
        Sign.RISK,
        "other",
        "Find why it was not renewed, or whether a renewed one has not been loaded.",
        "Renew it, then reload whatever uses it.",
    ),
    Statement(
        "overdue",
        r"\b(not|n.t) (been )?(run|succeeded|completed|finished)\b|\boverdue\b"
        r"|\b(backups?|cron\w*|snapshots?|export)\b.*\b(too old|stale|missed|missing|failed)\b",
        Sign.RISK,
        "other",
        "See whether it was started at all, in the scheduler's log, and then read its own.",
        "Mend what stopped it, and run it once by hand.",
    ),
    Statement(
        "short of disk space",
        r"\b(disk|volume|file ?system|inodes?)\b.*\b(will fill|filling|(almost|nearly) (full|out))",
        Sign.RISK,
        "disk",
        "See what grew on {}.",
        "Move or delete what grew, or enlarge the volume.",
    ),
    Statement(
        "out of disk space",
        r"\b(disk|volume|file ?system|inodes?)\b.*\bfull\b|\bout of (disk|space|inodes)",
        Sign.FAULT,
        "disk",
        "See what grew on {}.",
        "Move or delete what grew, or enlarge the volume.",
    ),
    Statement(
        "full",
        r"\b(full|exhausted)\b(?! gc)|\bout of (\w+ )?(\w*memory|connections|slots)"
        r"|\btoo many (connections|clients|open files)",
        Sign.FAULT,
        "saturation",
        "See what is using it up in {}.",
        "Stop whatever is using it up, or raise the limit.",
    ),
    Statement(
        "down",
        r"(?<!slow )(?<!scale )(?<!scaled )\bdown\b(?! (to|by)\b)|\b(unreachable|not running)\b"
        r"|\btargets? missing",
        Sign.FAULT,
        "down",
        "Read the last log lines of {}, and check its host.",
        "Start it once you know why it stopped.",
    ),
)


def check(scene: Scene) -> Iterator[Clue]:
    others = [alert for reading in scene.other_alerts for alert in reading.records]
    for place, alert in enumerate((*scene.alerts, *others)):
        if not (alert.firing and alert.service) or alert.is_hearsay:
            continue
        words = words_of(alert)
        statement = next((it for it in STATEMENTS if re.search(it.pattern, words)), None)
        component = scene.components.get(alert.service)
        kind = component.kind if component else "service"
        has_no_file = component and not component.technologies and kind == "service"
        if kind in STORES or (has_no_file and alert.service not in scene.serving):
            statement = statement or _of_a_store(alert)
        if statement is None or alert.sender in (ROLLOUT, ASKED, "slack"):
            continue
        # Of what serves requests, "down" and "full" are as often the symptom.
        is_a_front = kind == "probe" or (
            kind in ("service", "proxy") and alert.service in scene.serving
        )
        is_own = place < len(scene.alerts)
        may_be_an_app = not (component or alert.technology) and alert.subject_kind == "service"
        is_the_complaint = is_own and may_be_an_app and statement.mode == "down"
        if not (is_the_complaint or (is_a_front and statement.mode in ("down", "full"))):
            yield _clue(alert, alert.service, statement, is_own, scene)


def _of_a_store(alert: Alert) -> Statement | None:
    """Whatever its words, an alert on a store's own metrics says that something is wrong there."""
    if not tells_of_harm(alert) and kind_of(alert) not in (Kind.MEMORY, Kind.DISK, Kind.CPU):
        return None
    signs = {Kind.LATENCY: Sign.SLOW, Kind.ERRORS: Sign.FAILING, Kind.TRAFFIC: None}
    is_a_backlog = _BACKLOG.search(words_of(alert))
    if (sign := Sign.BACKLOG if is_a_backlog else signs.get(kind_of(alert), Sign.FAULT)) is None:
        return None
    return Statement(
        ALERTING, "", sign, "other", "Open the alert's graph, and the log of {}.", None
    )


def as_measured(clues: Sequence[Clue]) -> list[Clue]:
    """An alert's words may be graver than the facts: "out of disk space" fires at 90%."""
    measured = [clue for clue in clues if clue.stated and clue.check != CHECK]

    def is_only_a_risk(said: Clue) -> bool:
        return {it.sign for it in measured if it.stated_by & said.stated_by} == {Sign.RISK}

    def weighed(said: Clue) -> Clue:
        if is_only_a_risk(said):
            return replace(said, sign=Sign.RISK)
        if said.trouble == "down" and said.service in seen_down:
            return replace(said, cause=seen_down[said.service])  # it tells one instance from all
        if said.mode and said.mode.name == ALERTING and not is_felt:
            # A backlog stays one, so that whatever holds up its consumers accounts for it.
            sign = said.sign if said.sign is Sign.BACKLOG else Sign.HINT
            return replace(said, sign=sign, strength=ALERTS.unfelt * said.strength)
        return said

    seen_down = {it.service: it.cause for it in clues if it.signal and it.signal.name == "up"}
    is_felt = any(
        clue.sign in SYMPTOMS and clue.signal and clue.strength >= CLUES.evident for clue in clues
    )
    return [weighed(clue) if clue.check == CHECK else clue for clue in clues]


def _clue(alert: Alert, service: str, statement: Statement, is_own: bool, scene: Scene) -> Clue:
    window = Window(start=min(alert.started_at, scene.as_of), end=scene.as_of)
    said = wording.described(alert.annotations) or alert.summary
    return Clue(
        service=service,
        claim=shortened(f"{alert.name} is firing on {service}" + f": {said}" * bool(said), 200),
        strength=ALERTS.stated * (ALERTS.vague if statement.mode == ALERTING else 1),
        origin=Origin("alerts", alert.name, window, alert.url),
        sign=statement.sign,
        onset=alert.started_at.timestamp(),
        cause=wording.as_a_cause(service, alert.title),
        next_check=statement.next_check.replace("{}", service),
        topic="stated",
        trouble=statement.trouble,
        mode=Mode(statement.mode, statement.remedy, depth=_DEPTH),
    ).as_stated_by([alert] * (is_own and (service == scene.service or statement.sign is Sign.RISK)))
