"""A user's report as it arrives: posted, or in a help desk's export."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any, NamedTuple

from integrations.cases import cells
from integrations.cases.files import CaseError, Row, read_table
from integrations.spreadsheet_times import Times

MOST_ROWS = 200_000

# The likeliest first.
_COLUMNS = {
    "text": (
        *("description", "message", "body", "comment", "comments", "feedback", "content"),
        *("review", "review_text", "details", "subject", "summary", "title"),
    ),
    "subject": ("summary", "title"),
    "at": (
        *("created_at", "created", "created_time", "created_date", "date_created", "createdat"),
        *("create_date", "timestamp", "submitted_at", "datetime", "date/time", "date", "time"),
    ),
    "author": (
        *("requester_id", "requester_email", "email", "e_mail", "email_address", "user_id"),
        *("user_email", "contact_id", "contact_email", "customer_email", "requester", "reporter"),
        *("customer", "user", "from", "name"),
    ),
}


class Said(NamedTuple):
    text: str
    at: datetime | None = None
    author: str = ""  # empty: each report counts as a person of its own
    id: str = ""


def read_export(
    path: Path, zone: tzinfo, day_first: bool | None = None, **columns: str | None
) -> Iterator[tuple[int, Said]]:
    """Each with its line. `columns` name the file's own text, at and author. Raises CaseError."""
    named = {ours: theirs for ours, theirs in columns.items() if theirs}
    synonyms = {ours: (ours, *others) for ours, others in _COLUMNS.items()}
    synonyms |= {ours: (theirs,) for ours, theirs in named.items()}
    rows: list[tuple[int, Row]] = []
    for line, row in read_table(path, list(dict.fromkeys(("text", "at", *named))), synonyms):
        if len(rows) == MOST_ROWS:
            raise CaseError(path, f"has over {MOST_ROWS:,} reports. Export a shorter stretch")
        rows.append((line, {name: row.get(name) for name in (*_COLUMNS, "time")}))
    times = Times(map(_when, (row for _, row in rows)), zone, day_first)
    for line, row in rows:
        subject, text = cells.text(row, "subject"), cells.text(row, "text")
        text = text if text.startswith(subject) else f"{subject}\n{text}"
        if text.strip():
            try:
                at = datetime.fromtimestamp(times.seconds(_when(row)), UTC)
            except ValueError as error:
                raise CaseError(path, f"the time {error}", line) from None
            yield line, Said(text, at, _author(row["author"]))


def _when(row: Row) -> str:
    """Some sheets keep the date and the time of day apart."""
    day = cells.text(row, "at")
    return day if ":" in day else f"{day} {cells.text(row, 'time')}".strip()


def _author(cell: Any) -> str:
    return json.dumps(cell, sort_keys=True) if isinstance(cell, dict) else str(cell or "")
