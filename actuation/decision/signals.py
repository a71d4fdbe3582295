"""Signs that a mistake here could lose data or help an intruder. They only ever add caution."""

import re

from actuation.decision.grounds import Grounds
from incidents.alerts.subjects import in_any_spelling
from incidents.services.service_map import STORES
from incidents.values.words import tokens, words

_STORES = re.compile(
    r"\b(\w*db|database|datastore|postgre\w*|pg|pgbouncer|\w*sql\w*|rds|aurora|oracle|mongo\w*"
    r"|cassandra|scylla|cockroach|spanner|redi|valkey|kafka|rabbitmq|zookeeper|etcd|clickhouse"
    r"|elasticsearch|opensearch|ceph|minio)\d*\b"
)
_DATA_TROUBLE = re.compile(
    r"deadlock|replication lag|corrupt|too many (connections|clients)|lock wait|sqlstate"
    r"|persistent ?volume|data ?base\b.{0,40}\b(error|fail|time|refus|unavail|connect|pool)"
    r"|\b(db|\w*sql|postgres\w*|mongo\w*)\b.{0,40}\b(error|fail|timed? ?out|refus|unavail|pool)"
    r"|(connect\w*|pool|timed? ?out)\b.{0,40}\b(database|db|\w*sql|postgres\w*|mongo\w*)\b",
    re.IGNORECASE,
)
_SECURITY = re.compile(
    r"\b(security|intrusion|breach|malware|ransomware|exfiltration|compromised?|suspiciou|exploit"
    r"|injection|ddo|brute ?force|credential stuffing|privilege escalation|falco|guard ?duty|waf"
    r"|cve|crypto ?min\w+|unauthori[sz]ed access)\b"
)
_MERELY_NAMED = re.compile(r"\bsecurity(?! (incident|alert|event|finding|threat|violation))")
_CLASSIFYING_LABELS = ("category", "type", "kind", "class", "source")


def is_a_store(grounds: Grounds, service: str | None) -> bool:
    """A tier in the settings has the last word over a kind, and a name."""
    if tier := grounds.rules.tier(service):
        return tier == "data"
    hypothesis = grounds.diagnosis.hypothesis
    if hypothesis and hypothesis.service == service and hypothesis.kind in STORES:
        return True
    return bool(service and _STORES.search(_plain(service)))


def data_layer(grounds: Grounds) -> bool:
    if (hypothesis := grounds.diagnosis.hypothesis) and hypothesis.kind == "exporter":
        return False  # though it is named after its database
    if is_a_store(grounds, grounds.suspect or grounds.service):
        return True
    if any(alert.subject_kind == "volume" for alert in grounds.alerts):
        return True
    said = [f"{_plain(alert.name)} {alert.summary}" for alert in grounds.alerts]
    said += [f.claim for f in grounds.diagnosis.support if f.role == "cause"]
    return any(map(_DATA_TROUBLE.search, said))


def security(grounds: Grounds) -> bool:
    """A service's name says what it does, and nothing of what has happened to it."""
    causes = [f for f in grounds.diagnosis.support if f.role == "cause"]
    services = [grounds.service, *(it.service for it in grounds.alerts)]
    services += [it.service for it in causes]
    names = {_plain(name) for name in services if name}
    # An alert from falco or waf is that tool's own word.
    longer = {name for name in names if name == "security" or not _SECURITY.fullmatch(name)}
    said = [_without(names, finding.claim) for finding in causes]
    for alert in grounds.alerts:
        said += [_without(longer, text) for text in (alert.name, alert.summary) if text]
        labels = map(in_any_spelling(alert.labels).get, _CLASSIFYING_LABELS)
        said += [_without(longer, it, is_a_label=True) for it in labels if it]
    return any(map(_SECURITY.search, said))


def _without(names: set[str], text: str, is_a_label: bool = False) -> str:
    """In both spellings, since DDoS and GuardDuty are one word or two."""
    said = f"{_plain(text)} | {' '.join(tokens(text))}"
    for name in filter(_SECURITY.search, sorted(names, key=len, reverse=True)):
        if name != "security":
            said = re.sub(r"\b" + "s? ?".join(name.split()) + r"s?\b", "|", said)
    if not is_a_label and any("security" in name.split() for name in names):
        return _MERELY_NAMED.sub("|", said)  # SecurityServiceDown, of ts-security-service
    return said


def _plain(text: str) -> str:
    """`words` also drops a final s, which the patterns above allow for."""
    return " ".join(words(text))
