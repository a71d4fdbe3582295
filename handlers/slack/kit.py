"""What every Slack handler works with."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from actuation.guard import Guard
from handlers.tickets import Tickets
from incidents.database import Database
from incidents.settings import AlertSettings
from integrations.slack import Slack
from integrations.slack_directory import Directory
from messages.settings import SlackSettings
from response.desk import Desk
from response.feedback.taking import Inbox


@dataclass(frozen=True, kw_only=True)
class Kit:
    database: Database
    slack: Slack
    directory: Directory
    desk: Desk
    guard: Guard
    settings: SlackSettings
    alerts: AlertSettings
    redact: Sequence[re.Pattern[str]]
    tickets: Tickets | None = None
    inbox: Inbox | None = None

    @property
    def public_url(self) -> str | None:
        return self.tickets.public_url if self.tickets else None
