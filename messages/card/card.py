"""The pinned card: what broke, the likely cause, how sure we are, and what to do."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from incidents.actions.pauses import Pause
from incidents.alerts.alert import Alert
from incidents.diagnosis.assessment import Assessment
from incidents.diagnosis.diagnosis import Diagnosis, Finding
from incidents.firings import Firing
from incidents.incident import Deed, Incident
from incidents.intake.storms import StormService
from incidents.reviews.labels import Label
from messages.account import Account
from messages.card import controls, storm
from messages.markup import blocks, mrkdwn, wording
from messages.markup.blocks import Block

_BULLETS = 4
_ALERTS = 3
_GAPS = 3
_NO_LEAD = ("ruled_out", "context")
_SEE_ALSO = ("runbook", "note", "skill", "history", "chat", "dashboard")
_SHARED = (
    "Another organisation can read this channel, so the findings are left out. For them, use "
    "`/midwatch status {}` in another channel."
)
_SHORT_LINK = 400
# Slack refuses a message at about 13,000 characters of blocks.
_MAX_CHARACTERS = 12_000


@dataclass(frozen=True)
class Card:
    incident: Incident
    firings: Sequence[Firing]
    diagnosis: Diagnosis | None  # None: the first wave is still running
    graph_file: str | None = None
    successor: Incident | None = None  # the one that it was merged into
    action: str | None = None  # mrkdwn, such as "Rollback awaits approval"
    assessment: Assessment | None = None
    notes: tuple[str, ...] = ()  # mrkdwn, in small type
    alert_count: int | None = None  # where `firings` may be only the foremost
    storm: Sequence[StormService] = ()
    verdict: Label | None = None
    reports: Sequence[Incident] = ()
    pause: Pause | None = None  # what holds its actions back

    @property
    def account(self) -> Account:
        """As far as this card's readers may know it."""
        if self.incident.shared_outside:
            return Account(self.incident, storm=self.storm, reports=self.reports)
        return Account(self.incident, self.diagnosis, self.verdict, self.storm, self.reports)

    def time(self, moment: datetime) -> str:
        return mrkdwn.time(moment, self.incident.opened_at)


def headline(card: Card) -> str:
    return mrkdwn.text(card.account.headline, 300)


def place(incident: Incident) -> str:
    """Where to find it."""
    if incident.channel_id is None:
        return f"incident {incident.id}"
    channel = f"<#{incident.channel_id}>"
    return f"incident {incident.id} (a thread in {channel})" if incident.thread_ts else channel


def why_merged(incident: Incident) -> str:
    """To end a sentence. Empty if a person merged it."""
    reason = None if incident.shared_outside else incident.merged_because
    return f" because {mrkdwn.text(reason, 200)}" if reason else ""


def notification(card: Card) -> str:
    """All that a phone shows before it is unlocked."""
    has_none = card.incident.merged_into or card.incident.shared_outside
    is_unknown = card.incident.status != "open" and not (card.diagnosis or card.verdict)
    finding = "" if has_none or is_unknown else mrkdwn.text(card.account.cause, 200)
    action = card.action if finding else None
    return " ".join(map(wording.sentence, filter(None, (headline(card), finding, action))))


def render(card: Card) -> list[Block]:
    """Where the links make it too long, the longest go. The Evidence button still has them."""
    while len(json.dumps(rendered := _render(card))) > _MAX_CHARACTERS and card.diagnosis:
        evidence = card.diagnosis.evidence
        if not (longest := max((each.link or "" for each in evidence), key=len, default="")):
            break
        unlinked = [
            e.model_copy(update={"link": None}) if e.link == longest else e for e in evidence
        ]
        card = replace(card, diagnosis=card.diagnosis.model_copy(update={"evidence": unlinked}))
    return rendered


def _render(card: Card) -> list[Block]:
    incident = card.incident
    rendered = [blocks.section(f"*{headline(card)}*", *_standing(card))]
    if incident.merged_into:
        return rendered
    if incident.shared_outside:
        card = replace(card, diagnosis=None, firings=(), storm=(), alert_count=None)
        rendered.append(blocks.section(_SHARED.format(incident.id)))
    elif card.diagnosis is None or card.account.overruled:
        rendered.append(blocks.section(*_without_findings(card)))
    else:
        rendered += _findings(card, card.diagnosis)
    if card.storm:
        rendered += storm.summary(card.storm, card.time)
        card = replace(card, firings=(), alert_count=None)
    rendered.append(blocks.context(*card.notes, *_decisions(card), *_alerts(card)))
    return [*rendered, blocks.actions(*controls.of(incident, card.diagnosis))]


def _standing(card: Card) -> list[str]:
    incident = card.incident
    if incident.merged_into:
        there = place(card.successor) if card.successor else f"incident {incident.merged_into}"
        by = f" by {mrkdwn.mention(incident.resolved_by)}" if incident.resolved_by else ""
        return [f"Merged into {there}{by}{why_merged(incident)}."]
    lines = []
    if incident.description and not incident.shared_outside:
        lines.append(f"“{mrkdwn.text(incident.description, 300)}”")
    for report in card.reports[:_ALERTS] if not incident.shared_outside else ():
        who = mrkdwn.mention(report.declared_by or "")
        lines.append(f"Merged in, as declared by {who}: “{mrkdwn.text(report.title, 150)}”")
    if incident.mitigated_at and incident.status == "open":
        by = f" by {mrkdwn.mention(incident.mitigated_by)}" if incident.mitigated_by else ""
        firing = (each.received_at for each in card.firings if each.is_firing)
        is_back = any(since > incident.mitigated_at for since in firing)
        since = " An alert has fired since." if is_back else ""
        lines.append(f"Mitigated{by} at {card.time(incident.mitigated_at)}.{since}")
    if incident.resolved_at:
        how = f"by {mrkdwn.mention(incident.resolved_by)}" if incident.resolved_by else "by itself"
        if incident.resolved_elsewhere:
            how = _done(incident.resolved_elsewhere)
        lines.append(f"Resolved {how} at {card.time(incident.resolved_at)}.")
    elif incident.cleared_at:
        then = (
            "Resolve it when you are satisfied"
            if card.account.waits_for_a_person
            else "It resolves by itself if they stay clear"
        )
        lines.append(f"No alerts firing since {card.time(incident.cleared_at)}. {then}.")
    if incident.lead:
        lines.append(f"Lead: {mrkdwn.mention(incident.lead)}")
    elif (seen := incident.acknowledged) and incident.status == "open":
        lines.append(f"Acknowledged {_done(seen)} at {card.time(seen.at)}.")
    if card.action and not incident.shared_outside:
        lines.append(wording.sentence(card.action))
    if card.pause and incident.status == "open" and not incident.shared_outside:
        lines.append(paused(card.pause))
    if incident.muted_until:
        lines.append(f"Muted until {card.time(incident.muted_until)}.")
    return lines


def paused(pause: Pause) -> str:
    return f"{mrkdwn.text(pause.meaning)}. `/midwatch resume` lifts that."


def _without_findings(card: Card) -> list[str]:
    account = card.account
    if not account.verdict and card.incident.status == "open":
        again = " afresh, since it fired again" if card.incident.fired_again_at else ""
        return [f"Investigating{again}. The findings will appear here.", *_description(card, ())]
    lines = [f"*{mrkdwn.text(account.cause, 300)}*"]
    if account.overruled:
        lines.append(wording.sentence(f"I had suspected: {mrkdwn.text(account.overruled, 200)}"))
    return lines


def _decisions(card: Card) -> list[str]:
    incident = card.incident
    lines = []
    if incident.declared_by:
        who = mrkdwn.mention(incident.declared_by)
        lines.append(f"Declared by {who} at {card.time(incident.opened_at)}")
    by, at = incident.severity_set_by, incident.severity_set_at
    if by and at and at != incident.opened_at and incident.severity == incident.severity_set_to:
        lines.append(f"Set to {incident.severity} by {mrkdwn.mention(by)} at {card.time(at)}")
    return lines


def _done(deed: Deed) -> str:
    if deed.place == "Slack" and deed.who:
        return f"by {mrkdwn.mention(deed.who)}"
    return f"in {deed.place}" + (f" by {mrkdwn.text(deed.who, 80)}" if deed.who else "")


def _findings(card: Card, diagnosis: Diagnosis) -> list[Block]:
    hypothesis = diagnosis.hypothesis
    title = f"*{mrkdwn.text(card.account.cause, 200)}*"
    if sureness := card.account.sureness:
        title += f" ({sureness})"
    if hypothesis:
        shown = diagnosis.support
    else:
        shown = [f for f in diagnosis.findings if f.role not in _NO_LEAD and not f.discounted]
    before, after = hypothesis.around_the_findings if hypothesis else ((), ())
    lines = [title, *(mrkdwn.text(mechanism, 300) for mechanism in before)]
    lines += [_bullet(card, diagnosis, finding) for finding in shown[:_BULLETS]]
    lines += [f"• {mrkdwn.text(mechanism, 300)}" for mechanism in after]
    if not hypothesis and not shown:
        lines.append("I found no evidence that points to a cause.")
    if not hypothesis:
        recent = [f for f in diagnosis.findings if f.check == "changes" and not f.discounted]
        lines += [
            _bullet(card, diagnosis, finding) for finding in recent[:2] if finding not in shown
        ]
    rendered = blocks.sections(
        [*lines, *_description(card, shown[:_BULLETS]), *_ruled_out(diagnosis)]
    )
    if (view := diagnosis.other_view) and not card.verdict:
        settle = [f"*To settle it:* {mrkdwn.step(view.check)}"] if view.check else []
        rendered.append(blocks.section(f"*Another view:* {mrkdwn.text(view.words, 360)}", *settle))
    if card.incident.status == "open" and (advice := _advice(card, diagnosis)):
        rendered += blocks.sections(advice)
    if card.graph_file and diagnosis.chart:
        rendered.append(blocks.image(card.graph_file, wording.shorten(diagnosis.chart.title, 300)))
    if further := _see_also(diagnosis):
        rendered.append(blocks.context(*further))
    if gaps := diagnosis.told_gaps[:_GAPS]:
        missing = [f"⚠️ {mrkdwn.text(f'{gap.source} {gap.reason}', 200)}" for gap in gaps]
        rendered.append(blocks.section(*missing))
    return rendered


def _description(card: Card, shown: Sequence[Finding]) -> list[str]:
    """The team's own words, from the alert that opened the incident."""
    opening = (it.record for it in card.firings if it.record.name == card.incident.alert_name)
    said = next((wording.described(alert.annotations) for alert in opening), "")
    is_said = any(said[:60] in text for text in (card.incident.title, *(f.claim for f in shown)))
    return [] if is_said else [f"• The alert says: “{mrkdwn.text(said, 300)}”"]


def _advice(card: Card, diagnosis: Diagnosis) -> list[str]:
    hypothesis = diagnosis.hypothesis
    handoff = card.assessment.escalation if card.assessment else None
    # A staged action has a message and buttons of its own.
    to_try = handoff.to_try if handoff and not card.action else ()
    fix = (hypothesis and hypothesis.mitigation) or ", or ".join(to_try[:2])
    is_calm = card.incident.cleared_at or card.incident.mitigated_at
    steps = {
        "Check next": hypothesis and hypothesis.next_check,
        "Usual remedy": hypothesis and hypothesis.remedy,
        "Then consider": None if is_calm else fix,
    }
    lines = [f"*{label}:* {mrkdwn.step(step)}" for label, step in steps.items() if step]
    warnings = handoff.not_to_do if handoff and handoff.needed else ()
    if hypothesis and hypothesis.avoid and not warnings:
        warnings = (hypothesis.avoid,)
    return lines + [f"⛔ {mrkdwn.text(warning, 300)}" for warning in warnings]


def _ruled_out(diagnosis: Diagnosis) -> list[str]:
    """Those that a person or a model argued against, each with its reason, then the unchanged."""
    suspect = diagnosis.hypothesis.service if diagnosis.hypothesis else None
    found = [
        f
        for f in diagnosis.findings
        if f.role == "ruled_out" and not f.discounted and f.service != suspect
    ]
    argued = {f.service: f for f in reversed(found) if f.by_model or f.check == "responder"}
    lines = [
        f"• Ruled out by a responder: {mrkdwn.text(finding.service or '', 200)}"
        if finding.check == "responder"
        else f"• Ruled out: {mrkdwn.text(finding.claim, 200)}{_link(diagnosis, finding)}"
        for finding in list(argued.values())[-2:]
    ]
    if unchanged := [finding for finding in found if finding.service not in argued]:
        names = wording.listed([finding.service or finding.claim for finding in unchanged])
        lines.append(
            f"• Ruled out, as unchanged: {mrkdwn.text(names, 200)}{_link(diagnosis, unchanged[0])}"
        )
    return lines


def _see_also(diagnosis: Diagnosis) -> list[str]:
    pointers = [f for f in diagnosis.findings if f.check in _SEE_ALSO and not f.discounted]
    lines = []
    for finding in sorted(pointers, key=lambda f: -f.strength)[:3]:
        link = _link(diagnosis, finding)
        lines.append(mrkdwn.text(finding.claim, 160) + (link if len(link) <= _SHORT_LINK else ""))
    return lines


def _bullet(card: Card, diagnosis: Diagnosis, finding: Finding) -> str:
    when = f"{card.time(finding.at)}: " if finding.at else ""
    return f"• {when}{mrkdwn.text(finding.claim, 300)}{_link(diagnosis, finding)}"


def _link(diagnosis: Diagnosis, finding: Finding) -> str:
    """Where there is none, the Evidence button still shows the query."""
    for cited in diagnosis.evidence:
        label = "change" if finding.role == "change" else cited.source
        if cited.id in finding.evidence and (link := mrkdwn.link(cited.link, label)):
            return f" ({link})"
    return ""


def _told_apart(alert: Alert, shown: Sequence[Alert]) -> str:
    """The labels in which it differs from alerts whose lines would read the same."""
    line = (alert.name, alert.service, alert.pager)
    alike = [each.labels for each in shown if (each.name, each.service, each.pager) == line]
    return ", ".join(
        f"{label} {value}"
        for label, value in alert.labels.items()
        if any(labels.get(label) != value for labels in alike)
    )


def _alerts(card: Card) -> list[str]:
    ordered = sorted(card.firings, key=lambda f: (f.cleared_at is not None, f.record.severity))
    shown = [firing.record for firing in ordered[:_ALERTS]]
    lines = []
    for firing in ordered[:_ALERTS]:
        alert = firing.record
        name = mrkdwn.text(f"{alert.name} on {alert.service}" if alert.service else alert.name, 120)
        if apart := _told_apart(alert, shown):
            name = f"{name} ({mrkdwn.text(apart, 60)})"
        if alert.pager:
            name = f"{alert.pager}: {name}"
        if firing.stopped_at is None:
            lines.append(f"{name}: firing since {card.time(firing.fired_at)}")
        elif firing.cleared_by == "expiry":
            lines.append(f"{name}: not heard of since {card.time(firing.stopped_at)}")
        else:
            lines.append(f"{name}: cleared at {card.time(firing.stopped_at)}")
    if (more := (card.alert_count or len(ordered)) - _ALERTS) > 0:
        lines.append(f"and {more:,} more {'alert' if more == 1 else 'alerts'}")
    scope = mrkdwn.text(str(card.incident.scope), 120)
    name = "Private incident" if card.incident.private else "Incident"
    lines.append(f"{name} {card.incident.id}" + (f", in {scope}" if scope else ""))
    if diagnosis := card.diagnosis:
        how = mrkdwn.text(wording.how(diagnosis.reasoning), 200)
        is_pending = card.incident.schedule.reasoning_due_at and card.incident.status == "open"
        further = ". The model is looking further" if is_pending else ""
        lines.append(f"Checked at {card.time(diagnosis.as_of)}, {how}{further}")
    return lines
