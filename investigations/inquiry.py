"""What an investigation is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from incidents.alerts.alert import Alert
from incidents.diagnosis.steering import Steer
from incidents.values.scope import ANYWHERE, Scope
from integrations.protocol.source import Source
from investigations.offload import Offload, in_thread


@dataclass(frozen=True, kw_only=True)
class Inquiry:
    alerts: Sequence[Alert]  # the one that opened the incident first
    service: str | None
    scope: Scope = ANYWHERE
    sources: Sequence[Source]
    as_of: datetime
    patience: float | None = None  # seconds to wait for sources in all; None waits for ever
    offload: Offload = in_thread
    steers: Sequence[Steer] = ()  # oldest first
    involved: Sequence[str] = ()  # for the read tools: the suspects so far, then their victims
