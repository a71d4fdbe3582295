"""Times as help desks and spreadsheets write them. What could mean two days is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from itertools import product

from integrations.cases import cells

_NUMERIC = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b")
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d/%b/%y", "%d/%b/%Y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y")
_DAYS_IN_WORDS = ("%d %B %Y", "%b %d %Y", "%B %d %Y", "%a %d %b %Y")
_CLOCKS = (" %H:%M:%S", " %H:%M", " %I:%M %p", " %I:%M:%S %p", "")
_FORMS = ["".join(each) for each in product((*_DAYS, *_DAYS_IN_WORDS), _CLOCKS, ("", " %z"))]
_SERIAL_DAYS = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")


class Times:
    """Reads the times of one file, which keeps to one order of day and month."""

    def __init__(self, column: Iterable[str], zone: tzinfo, day_first: bool | None) -> None:
        self._zone = zone
        self._forms = list(_FORMS)
        dates = [found for cell in column if (found := _NUMERIC.match(cell.strip()))]
        shown = {True for it in dates if int(it[1]) > 12 or it[2] == "."}
        shown |= {False for it in dates if int(it[3]) > 12}
        self._day_first = shown.pop() if day_first is None and len(shown) == 1 else day_first

    def seconds(self, cell: str) -> float:
        text = " ".join(cell.split())
        if _SERIAL_DAYS.fullmatch(text):
            days = timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
            return (datetime(1899, 12, 30, tzinfo=self._zone) + days).timestamp()
        if date := _NUMERIC.match(text):
            text = self._as_iso(date) + text[date.end() :]
        with suppress(ValueError):
            return cells.seconds(text, self._zone)
        text = re.sub(r" (?:UTC|GMT)$| (?:UTC|GMT)(?=[+-])", lambda it: " ", f"{text}", flags=re.I)
        text = re.sub(r",| at(?= )", "", text + "+0000" * text.endswith(" "))
        text = re.sub(r"(?<= [+-])(\d\d?)$", lambda it: f"{it[1]:0>2}00", text)
        for form in self._forms:
            with suppress(ValueError):
                moment = datetime.strptime(text, form)  # noqa: DTZ007
                self._forms.sort(key=form.__ne__)  # the next row will have it too
                return moment.replace(tzinfo=moment.tzinfo or self._zone).timestamp()
        return cells.seconds(cell, self._zone)

    def _as_iso(self, date: re.Match[str]) -> str:
        first, second = int(date[1]), int(date[3])
        if self._day_first is None and first != second:
            raise ValueError(
                f"{date[0]} could be either of two days. Add --dates dmy or --dates mdy"
            )
        day, month = (first, second) if self._day_first else (second, first)
        return f"{date[4] if len(date[4]) == 4 else '20' + date[4]}-{month:02}-{day:02}"
