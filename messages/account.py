"""The one account of an incident. Every view takes its title, state and cause from here.

All text is plain. Its times are the incident's own, and `incidents.chronicle` has the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from incidents import incident as incident_store
from incidents.diagnosis import wave_store
from incidents.diagnosis.diagnosis import Diagnosis
from incidents.incident import Incident
from incidents.intake import storms
from incidents.intake.storms import StormService
from incidents.reviews import label_store
from incidents.reviews.labels import Label
from incidents.storage.database import Connection
from messages.markup import wording

_A_GUESS = 0.1


@dataclass(frozen=True)
class Account:
    incident: Incident
    diagnosis: Diagnosis | None = None  # of this episode. None: its first wave is still running
    verdict: Label | None = None  # a person's word on this episode's cause
    storm: Sequence[StormService] = ()
    reports: Sequence[Incident] = ()  # declared incidents that were merged into it

    @property
    def title(self) -> str:
        return wording.problem(self.subject, self.problem)

    @property
    def subject(self) -> str | None:
        """The service that the title is about."""
        return None if self.storm else wording.subject(self.incident.service, self._measured)

    @property
    def problem(self) -> str:
        """The title, without its service."""
        if self.storm:
            alerts = wording.counted(sum(each.firing for each in self.storm), "alert")
            return f"storm of {alerts} on {wording.counted(len(self.storm), 'service')}"
        return wording.problem(None, self.incident.title, self._measured)

    @property
    def _measured(self) -> Diagnosis | None:
        """It says more than an alert's words while it is open, but never more than a person's."""
        is_fit = self.incident.status == "open" and not self.incident.declared_by
        return self.diagnosis if is_fit else None

    @property
    def headline(self) -> str:
        incident = self.incident
        state = "" if incident.state == "open" else f"{incident.state.capitalize()}: "
        stage = incident.scope.stage
        where = "" if stage == "production" else f" ({wording.shorten(stage, 40)})"
        return f"{state}{incident.severity}{where} {wording.shorten(self.title, 200)}"

    @property
    def cause(self) -> str:
        incident, verdict, found = self.incident, self.verdict, self.diagnosis
        if incident.merged_into:
            return f"Handled in incident {incident.merged_into}"
        if verdict and verdict.verdict == "noise":
            return "It was noise: nothing needed doing"
        if verdict and verdict.is_confirmed:
            return f"Confirmed cause: {verdict.cause_in_full}"
        if found and found.hypothesis and not verdict:
            return wording.cause(found)
        if incident.status != "open":
            return "No cause found"
        return "No cause found yet" if found else "Investigating"

    @property
    def sureness(self) -> str | None:
        """Of the cause, unless a person has spoken. Rounded down, since no inference is certain."""
        if self.verdict or not (self.diagnosis and self.diagnosis.hypothesis):
            return None
        confidence = self.diagnosis.confidence
        percent = min(int(confidence * 20) * 5, 95)
        return f"{percent}% sure" if confidence >= _A_GUESS else "only a guess"

    @property
    def overruled(self) -> str | None:
        """What Midwatch suspected, where a person has said otherwise."""
        suspected = self.diagnosis and self.diagnosis.hypothesis
        if suspected and self.verdict and not self.verdict.upholds(suspected):
            return suspected.cause
        return None

    @property
    def waits_for_a_person(self) -> bool:
        return self.incident.needs_a_person_to_resolve or bool(self.reports)

    def open_for(self, now: datetime) -> str:
        return wording.exact_length((self.incident.resolved_at or now) - self.incident.opened_at)


async def load(
    connection: Connection, incident: Incident, diagnosis: Diagnosis | None = None
) -> Account:
    """Unless it is given the diagnosis, it reads only the conclusion, without the findings."""
    [told] = await load_each(connection, [incident], {incident.id: diagnosis} if diagnosis else {})
    return told


async def load_each(
    connection: Connection,
    incidents: Sequence[Incident],
    diagnoses: Mapping[int, Diagnosis] | None = None,
) -> list[Account]:
    diagnoses, now = diagnoses or await wave_store.gists(connection, incidents), datetime.now(UTC)
    reports = await incident_store.declared_within(connection, *(each.id for each in incidents))
    return [
        Account(
            each,
            diagnoses.get(each.id),
            verdict_among(await label_store.history(connection, each.id, now), each)
            if each.ended_at
            else None,
            await storms.ranked(connection, each.id) if each.is_storm else (),
            [report for report in reports if report.merged_into == each.id],
        )
        for each in incidents
    ]


def verdict_among(labels: Sequence[Label], incident: Incident) -> Label | None:
    """`labels` are the oldest first. A word from before it came back may not be the whole story."""
    said = (each for each in reversed(labels) if each.tier == "gold")
    is_first = incident.episode_start == incident.opened_at
    return next((each for each in said if is_first or each.at >= incident.episode_start), None)
