"""The database schema. A change here needs a migration; a test proves that the two agree."""

from incidents.tables import (
    acting,
    learning,
    paging,
    remembering,
    responding,
    speaking,
    watching,
    working,
)
from incidents.tables.columns import UtcTime, metadata
from incidents.tables.core import (
    alerts,
    changes,
    chat,
    evidence,
    graphs,
    incidents,
    latest_words,
    map_facts,
    model_calls,
    outbox,
    waves,
)

__all__ = [
    "UtcTime",
    "acting",
    "alerts",
    "changes",
    "chat",
    "evidence",
    "graphs",
    "incidents",
    "latest_words",
    "learning",
    "map_facts",
    "metadata",
    "model_calls",
    "outbox",
    "paging",
    "remembering",
    "responding",
    "speaking",
    "watching",
    "waves",
    "working",
]
