"""Which news must be placed in the order in which it came, while the rest goes worst first.

News of one alert must, or an old ending could clear a new firing. So must a generic ending that
leaves out the host or the tags, with all the news of the alerts that it may mean.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from incidents.alerts.alert import Alert
from incidents.values.record import digest

TANGLED = "tangled"  # such endings are rare enough to share one strand


def identity(alert: Alert) -> str:
    """Without the scope, since an ending may give an id and no environment."""
    return digest(alert.sender, alert.fingerprint)


def plain_identity(alert: Alert) -> str | None:
    """That of a short ending which may mean it, if this differs from its own."""
    if alert.plain_fingerprint in (None, alert.fingerprint):
        return None
    return digest(alert.sender, alert.plain_fingerprint or "")


def of_short_endings(alerts: Sequence[Alert]) -> set[str]:
    return {identity(each) for each in alerts if each.may_end_another}


def of_each(alerts: Sequence[Alert]) -> list[str]:
    own, endings = [identity(each) for each in alerts], of_short_endings(alerts)
    tangled: set[str | None] = set()
    for name, alert in zip(own, alerts, strict=True) if endings else ():
        if (plain := plain_identity(alert)) in endings:
            tangled |= {name, plain}
    return [TANGLED if name in tangled else name for name in own]


def in_order(alerts: Sequence[Alert], key: Callable[[Alert], tuple[str | int, ...]]) -> list[Alert]:
    """Sorted, as far as their strands allow."""
    if len(alerts) < 2:  # as most deliveries are
        return list(alerts)
    named = list(zip(of_each(alerts), alerts, strict=True))
    news: defaultdict[str, deque[Alert]] = defaultdict(deque)
    for strand, alert in named:
        news[strand].append(alert)
    return [news[strand].popleft() for strand, _ in sorted(named, key=lambda it: key(it[1]))]
