"""Scores the vibe gate on labelled situations: a conversation, a candidate, and post or hold."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import yaml

from backtests.statistics import Rate
from gates import vibe
from gates.context import Talk
from incidents.comms.chat import Remark
from incidents.comms.heads_up import Belief, Draft, Fact, GateVerdict, Kind, Place
from incidents.values.record import Record
from integrations.model import Model

_NOW = datetime(2026, 1, 1, 2, tzinfo=UTC)  # any time would do


class Candidate(Record):
    kind: Kind
    service: str
    text: str
    version: str | None = None
    where: str | None = None

    def as_a_draft(self) -> Draft:
        lead, *claims = self.text.split(". ")
        belief, places = None, []
        if self.kind == "cause":
            belief = Belief(service=self.service, change=self.version, words=lead, confidence=1)
        elif self.where:
            places = [Place(service=self.service, name=self.where)]
        return Draft(
            key="candidate",
            kind=self.kind,
            service=self.service,
            lead=lead,
            facts=tuple(Fact(claim=claim) for claim in claims),
            seen_at=_NOW,
            belief=belief,
            places=tuple(places),
        )


class Said(Record):
    minutes_ago: float
    author: str
    text: str


class Situation(Record):
    id: str
    services: tuple[str, ...]
    candidate: Candidate
    conversation: tuple[Said, ...]
    wanted: bool
    why: str

    def talk(self) -> Talk:
        remarks = [
            Remark(
                incident_id=0,
                channel_id="",
                ts=str(number),
                author=said.author,
                at=_NOW - timedelta(minutes=said.minutes_ago),
                text=said.text,
            )
            for number, said in enumerate(self.conversation)
        ]
        return Talk.recent(remarks, self.services, _NOW)


class Labelled(Record):
    kept: bool  # out of tuning
    situations: tuple[Situation, ...]


class Miss(Record):
    id: str
    wanted: bool
    why: str
    verdict: GateVerdict


class Score(Record):
    situations: int
    by_model: int  # the others needed no reading, or fell back to the rules
    posts_wanted: Rate
    wanted_posted: Rate
    unwanted_held: Rate
    misses: tuple[Miss, ...]  # none are named for a kept set, so that it stays out of tuning


class Scores(Record):
    tuning: Score
    kept: Score
    model: Score | None = None  # on both sets, since no prompt was tuned on either

    def lines(self) -> Iterator[str]:
        yield "When to speak, on model-labelled situations. In brackets: the 95% interval."
        parts = {
            "Rules, on those they were tuned on": self.tuning,
            "Rules, on those kept out of tuning": self.kept,
            "The model, on both": self.model,
        }
        for title, score in parts.items():
            if score is None:
                continue
            yield from ("", f"{title} ({score.situations})")
            yield f"  Posts that were wanted:   {score.posts_wanted}"
            yield f"  Wanted ones, posted:      {score.wanted_posted}"
            yield f"  Unwanted ones, held back: {score.unwanted_held}"
            if score is self.model:
                yield f"  The model decided {score.by_model} of these, and rules the rest."
            for miss in score.misses:
                yield f"  {'Held' if miss.wanted else 'Posted'} wrongly: {miss.id}. {miss.why}"


def shipped(name: str) -> Labelled:
    content = files("backtests").joinpath("situations", f"{name}.yml").read_bytes()
    return Labelled.model_validate(yaml.safe_load(content))


async def score_all(model: Model | None = None) -> Scores:
    tuning, kept = shipped("tuning"), shipped("kept")
    return Scores(
        tuning=await score([tuning]),
        kept=await score([kept]),
        model=await score([tuning, kept], model) if model else None,
    )


async def score(sets: Sequence[Labelled], model: Model | None = None) -> Score:
    outcomes, misses, by_model = [], [], 0
    for labelled in sets:
        for each in labelled.situations:
            verdict = await vibe.judge(each.candidate.as_a_draft(), each.talk(), model)
            is_posted = verdict.outcome == "passed"
            outcomes.append((each.wanted, is_posted))
            by_model += verdict.by_model
            if is_posted != each.wanted and not labelled.kept:
                misses.append(Miss(id=each.id, wanted=each.wanted, why=each.why, verdict=verdict))
    return Score(
        situations=len(outcomes),
        by_model=by_model,
        posts_wanted=Rate.among(wanted for wanted, posted in outcomes if posted),
        wanted_posted=Rate.among(posted for wanted, posted in outcomes if wanted),
        unwanted_held=Rate.among(not posted for wanted, posted in outcomes if not wanted),
        misses=tuple(misses),
    )
