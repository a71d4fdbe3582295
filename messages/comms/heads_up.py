"""A heads-up, and the answer to `/midwatch why`."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from incidents.comms.heads_up import Draft, Fact, GateVerdict, HeadsUp
from messages.markup import blocks, mrkdwn, wording
from messages.markup.blocks import Block

HELPFUL, UNHELPFUL = "heads_up_helpful", "heads_up_unhelpful"

_WHY_LENGTH = 2800
_NOVELTY = {"new": "new", "partly_known": "partly known", "known": "already known"}
_ACCURACY = {"borne_out": "borne out", "unclear": "unconfirmed", "contradicted": "contradicted"}
_WITHOUT_EVIDENCE = {
    "cause": "I have found a cause to look at.",
    "retraction": "Correction: I no longer stand by the cause that I gave.",
    "spread": "The failure is spreading.",
    "recurrence": "Not over: the failure is showing again.",
}


def notification(draft: Draft) -> str:
    return mrkdwn.text(draft.lead, 400)


def without_evidence(draft: Draft) -> Draft:
    """For a channel that outsiders can read: not even a tenant's name."""
    lead = _WITHOUT_EVIDENCE.get(draft.kind, f"Now {draft.severity}.")
    return Draft(key=draft.key, kind=draft.kind, service=None, lead=lead, seen_at=draft.seen_at)


def render(heads_up: HeadsUp, graph_file: str | None, votes: Sequence[bool] = ()) -> list[Block]:
    draft, now = heads_up.draft, heads_up.posted_at or heads_up.drafted_at
    lines = [f"*{notification(draft)}*", *(_bullet(fact, now) for fact in draft.facts)]
    if draft.next_step:
        lines.append(f"*Next:* {mrkdwn.step(draft.next_step)}")
    if other := draft.elsewhere:
        where = f"<#{other.channel_id}>" if other.channel_id else f"number {other.incident_id}"
        lines.append(f"It has its own incident: {where}.")
    rendered = blocks.sections(lines)
    if graph_file and draft.chart:
        rendered.append(blocks.image(graph_file, wording.shorten(draft.chart.title, 300)))
    value = str(heads_up.id)
    buttons = (
        blocks.button("Helpful", HELPFUL, value),
        blocks.button("Not helpful", UNHELPFUL, value),
    )
    rendered.append(blocks.actions(*buttons))
    return [*rendered, blocks.context(_tally(votes))] if votes else rendered


def why(
    heads_ups: Sequence[HeadsUp],
    verdicts: Mapping[int, Sequence[GateVerdict]],
    votes: Mapping[int, Sequence[bool]],
    now: datetime,
) -> str:
    """What was held back comes first, and the newest of it."""
    unsaid = [each for each in reversed(heads_ups) if each.state != "posted"]
    said = [each for each in reversed(heads_ups) if each.state == "posted"]
    parts = ["*Held back*" if unsaid else "I have held nothing back in this incident."]
    parts += [_unsaid(each, verdicts.get(each.id, ()), now) for each in unsaid]
    parts += ["*Said*"] * bool(said)
    parts += [_said(each, votes.get(each.id, ()), now) for each in said]
    kept: list[str] = []
    for part in parts:
        if len("\n".join([*kept, part])) > _WHY_LENGTH:
            return "\n".join([*kept, "Older ones are left out."])
        kept.append(part)
    return "\n".join(kept)


def _bullet(fact: Fact, now: datetime) -> str:
    when = f"{mrkdwn.time(fact.at, now)}: " if fact.at else ""
    link = mrkdwn.link(fact.link, fact.source)
    return f"• {when}{mrkdwn.text(fact.claim, 240)}" + (f" ({link})" if link else "")


def _tally(votes: Sequence[bool]) -> str:
    counts = {"helpful": sum(votes), "not helpful": len(votes) - sum(votes)}
    return "Votes: " + ", ".join(f"{count} {name}" for name, count in counts.items() if count)


def _title(heads_up: HeadsUp, now: datetime) -> str:
    when = mrkdwn.time(heads_up.posted_at or heads_up.drafted_at, now)
    return f"• {when}: {mrkdwn.text(heads_up.draft.lead, 160)}"


def _unsaid(heads_up: HeadsUp, verdicts: Sequence[GateVerdict], now: datetime) -> str:
    stops = [verdict for verdict in verdicts if verdict.outcome != "passed"]
    if not stops:
        return f"{_title(heads_up, now)} _I am weighing it now._"
    last = stops[-1]
    # Why it was held says more than that it then stopped being true.
    cause = stops[-2] if last.reason == "overtaken" and len(stops) > 1 else last
    told = f"{'Held' if cause.outcome == 'held' else 'Dropped'}, as {mrkdwn.text(cause.detail)}"
    told += f": “{mrkdwn.text(cause.quote, 160)}”" if cause.quote else "."
    if cause is not last:
        told += f" Then {last.detail}."
    elif heads_up.state == "waiting" and last.until and last.gate == "mechanical":
        told += f" I'll look again at {mrkdwn.time(last.until, now)}."
    return f"{_title(heads_up, now)}\n> {told}"


def _said(heads_up: HeadsUp, votes: Sequence[bool], now: datetime) -> str:
    marks = [f"{_tally(votes)}."] if votes else []
    if grade := heads_up.grade:
        marks.append(f"The model's grade: {_NOVELTY[grade.novelty]}, {_ACCURACY[grade.accuracy]}.")
    return _title(heads_up, now) + (f"\n> {' '.join(marks)}" if marks else "")
