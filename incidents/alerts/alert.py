"""An alert, whoever sent it."""

from collections import Counter
from collections.abc import Callable
from enum import StrEnum
from typing import Literal

from incidents.values.record import Moment, Record
from incidents.values.scope import ANYWHERE, Scope


class Severity(StrEnum):
    """Sorts with the most severe first."""

    SEV1 = "SEV1"
    SEV2 = "SEV2"
    SEV3 = "SEV3"
    SEV4 = "SEV4"


SubjectKind = Literal["service", "node", "volume", "host", "queue", "certificate"]
# "while repeated": its sender keeps saying so. "until resolved": its sender speaks only when that
# changes. "briefly": it is an event, such as an exception, and no end may ever be sent.
Lifetime = Literal["while repeated", "until resolved", "briefly"]
Amendment = Literal["acknowledged", "unacknowledged", "priority"]
Redact = Callable[[str], str]

UNNAMED = "*"  # as when a rule sums the job away

# The senders of the alerts that Midwatch raises itself.
FEEDBACK = "feedback"
ASKED = "asked"  # the sender of a question, which stands in for an alert
ROLLOUT = "rollout"


class Alert(Record):
    sender: str
    fingerprint: str  # the same for every delivery about this alert from this sender
    name: str
    started_at: Moment
    start_is_known: bool = True  # False: the sender gave no time, so this is when it arrived
    firing: bool = True
    ended_at: Moment | None = None
    severity: Severity = Severity.SEV3
    service: str | None = None  # what the alert is about, which may be a node or a volume
    subject_kind: SubjectKind = "service"
    technology: str | None = None  # of a store, a broker or a proxy that it comes from
    part_of: str | None = None  # which one holds its queue or backend, or else `UNNAMED`
    node: str | None = None
    scope: Scope = ANYWHERE
    # Where it differs, the scope by plainly spelled labels alone, under which a database from
    # before other spellings were read holds its firing.
    former_scope: Scope | None = None
    # Of a generic alert: what its fingerprint would be by Midwatch's own fields alone.
    plain_fingerprint: str | None = None
    summary: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    metric: str | None = None  # the signal that tripped it, where the sender names one
    url: str | None = None  # the sender's page for it: shown and parsed, never fetched
    lasts: Lifetime = "while repeated"
    changed_at: Moment | None = None  # when the sender says that this news happened
    amends: Amendment | None = None  # set on news about a page, which neither starts nor ends it
    pager: str | None = None  # "PagerDuty" or "Opsgenie", if this is a page
    actor: str | None = None  # the person who acknowledged or resolved the page
    # How a page and the alert behind it know each other; see `relays`.
    relay_key: str | None = None
    key_names_the_stage: bool = False
    lists_labels: bool = False
    aliases: tuple[str, ...] = ()  # its subject's other names, and that of what reported it
    owner: str | None = None  # by the service map, as it stood when the alert came

    @property
    def awaits_origin(self) -> bool:
        return self.pager is not None and (self.lists_labels or self.relay_key is not None)

    @property
    def may_end_another(self) -> bool:
        """A generic ending may leave out the host or the tags, and with an id the place too."""
        is_plain = self.plain_fingerprint == self.fingerprint
        return not self.firing and (is_plain or not self.name)

    @property
    def is_hearsay(self) -> bool:
        """Somebody says so, and nothing has measured it."""
        return self.sender in (FEEDBACK, "agent")

    @property
    def title(self) -> str:
        return self.summary or self.name


class WorstFirst:
    """A key for one sorting. Within a severity, one alert of each kind comes before the second of
    any, so that thousands of one kind don't bury the only one of another."""

    def __init__(self) -> None:
        self.seen: Counter[tuple[str, str | None, str]] = Counter()

    def __call__(self, alert: Alert) -> tuple[bool, str, int, bool]:
        kind = (alert.name, alert.service, alert.scope.stage)
        self.seen[kind] += 1
        return (not alert.firing, alert.severity, self.seen[kind], alert.subject_kind != "node")
