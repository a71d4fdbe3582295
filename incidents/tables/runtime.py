"""The passing state of the processes that share a database."""

from sqlalchemy import Column, Index, Integer, Table, Text

from incidents.tables.columns import UtcTime, metadata, required

workers = Table(
    "workers",
    metadata,
    Column("number", Integer, primary_key=True),
    required("name", Text),
    Column("seen_at", UtcTime),  # none: it is gone, and its workflows are still to be taken up
)

# One row for each call of the last minute that counts against a limit.
tallies = Table(
    "tallies",
    metadata,
    Column("id", Integer, primary_key=True),
    required("key", Text),
    required("at", UtcTime),
    Index("ix_tallies_key", "key", "at"),
)

# The dashboard's links and sessions. `key` is a keyed hash, so a row alone signs nobody in.
tickets = Table(
    "tickets",
    metadata,
    Column("key", Text, primary_key=True),
    required("holder", Text),
    required("expires_at", UtcTime),
)

waiting_alerts = Table(
    "waiting_alerts",
    metadata,
    Column("id", Integer, primary_key=True),
    required("identity", Text),
    required("severity", Text),
    required("record", Text),
    Column("plain_identity", Text),
    Index("ix_waiting_alerts_identity", "identity"),
    Index("ix_waiting_alerts_plain_identity", "plain_identity"),
    Index("ix_waiting_alerts_severity", "severity", "id"),
)
