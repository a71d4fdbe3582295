"""The plain sentences that the card and the assessment share."""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta

from incidents.diagnosis.assessment import LIKELY
from incidents.diagnosis.diagnosis import Diagnosis
from incidents.diagnosis.reasoning import Reasoning

_COMMAND = re.compile(r"(?:^|(?<=: ))kubectl(?: [\w./=:@,-]+){2,10}(?<![.,:])$")
_MOST_VERBS = 4  # kubectl describe node worker


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def sentence(text: str) -> str:
    return text if text.removesuffix("”").endswith((".", "?", "!", "…")) else f"{text}."


def with_command(advice: str) -> tuple[str, str]:
    """Its words, and the kubectl command that ends it, if one does."""
    found = _COMMAND.search(advice)
    if found is None or sum(word.isalpha() for word in found[0].split()) > _MOST_VERBS:
        return advice, ""  # a sentence that only starts like a command
    return advice[: found.start()].rstrip(), found[0]


def listed(names: Sequence[str], most: int = 4, joiner: str = "and") -> str:
    """ "a, b and c", or "a, b and 7 more"."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f" {joiner} ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def exact_length(span: timedelta) -> str:
    return f"{span.total_seconds():.0f} s" if span < timedelta(seconds=90) else length(span)


def length(span: timedelta) -> str:
    minutes = span.total_seconds() / 60
    for unit, size in (("month", 43_830), ("day", 1440), ("hour", 60)):
        if minutes >= 2 * size:
            return f"{round(minutes / size)} {unit}s"
    return f"{round(minutes)} minutes" if minutes >= 1.5 else "a minute"


def cause(diagnosis: Diagnosis) -> str:
    if diagnosis.hypothesis is None:
        return "No cause found yet"
    certainty = "Likely" if diagnosis.confidence >= LIKELY else "Possible"
    return f"{certainty} cause: {diagnosis.hypothesis.cause}"


def as_a_cause(subject: str, title: str) -> str:
    """An alert's own words, to follow "Likely cause:"."""
    said = shorten(re.sub(r"\s*\(instance [^)]*\)", "", title), 160)
    return said if subject.casefold() in said.casefold() else f"{said} ({subject})"


def described(annotations: Mapping[str, str]) -> str:
    """An alert's description, without the dump of its value and labels that many rules append."""
    text = annotations.get("description") or annotations.get("message") or ""
    return shorten(re.split(r"\b(?:VALUE|LABELS) ?[=:]", text[:2000])[0], 300)


def how(reasoning: Reasoning | None) -> str:
    """Follows "Checked" or "Answered"."""
    by = "without a model"
    if reasoning and reasoning.helped:
        by = "with Claude"
        if any(it.model and "claude" not in it.model.casefold() for it in reasoning.steps):
            by = "with a model" if reasoning.cost_usd else "with your own model"
    return f"{by}: {reasoning.note}" if reasoning and reasoning.note else by


def subject(service: str | None, diagnosis: Diagnosis | None) -> str | None:
    """A figure belongs to the service where it was measured, whichever one's alert came first."""
    measured_on = diagnosis.impact_on if diagnosis and diagnosis.impact else None
    return service and (measured_on or service)


def problem(service: str | None, title: str, diagnosis: Diagnosis | None = None) -> str:
    """What broke: the measured impact where there is one, else the alert's own words."""
    what = diagnosis.impact if diagnosis and diagnosis.impact else title
    service = subject(service, diagnosis)
    return f"{service}: {what}" if service and service not in what.split() else what
