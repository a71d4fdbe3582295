"""Signed, expiring proof of who someone is: for a link from Slack, and then for a cookie."""

import hashlib
import hmac
import time
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlencode

Purpose = Literal["link", "session"]
SECONDS: dict[Purpose, int] = {"link": 600, "session": 7 * 86400}


@dataclass(frozen=True)
class Tickets:
    secret: str = field(repr=False)  # changing it signs everyone out
    public_url: str | None = None

    def link(self, user: str, incident_id: int | None = None) -> str:
        query = {"ticket": self.issue("link", user)} | (
            {"incident": incident_id} if incident_id else {}
        )
        return f"{self.public_url}/dashboard/enter?{urlencode(query)}"

    def issue(self, purpose: Purpose, holder: str) -> str:
        claim = f"{holder}.{int(time.time()) + SECONDS[purpose]}"
        return f"{claim}.{self.sign(purpose, claim)}"

    def holder(self, purpose: Purpose, ticket: str) -> str | None:
        claim, _, signature = ticket.rpartition(".")
        if not self.is_signed(purpose, claim, signature):
            return None
        holder, _, until = claim.rpartition(".")
        return holder if time.time() < int(until) else None

    def sign(self, purpose: str, text: str) -> str:
        signed = f"dashboard {purpose} {text}".encode()
        return hmac.new(self.secret.encode(), signed, hashlib.sha256).hexdigest()

    def is_signed(self, purpose: str, text: str, signature: str) -> bool:
        return hmac.compare_digest(self.sign(purpose, text).encode(), signature.encode())
