"""The label's buttons and form, the postmortem, and the scorecard."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from backtests.record import scorecard, scorecard_lines
from handlers.slack import answering, forms, rights
from handlers.slack.calls import Call, Outcome, Reply, Subcommand
from handlers.slack.forms import Entries, Form
from handlers.slack.kit import Kit
from incidents import incident as incident_store
from incidents import label_store, reviews, service_details, service_names
from incidents.labels import FORWARD_FIX, NO_ACTION, OTHER_ACTION, Mitigation
from messages import blocks, card, label_offer, mrkdwn, postmortem_post
from response.review import answers, filing

_OUT_OF_DATE = "That message is out of date. Use `/midwatch label` in the incident's channel."
_NOT_OVER = "This incident is still going on. Mark it as mitigated, or resolve it, first."
_WITH_A_VERSION = ("rollback_deploy", "set_flag", FORWARD_FIX)

Tap = Callable[[Call, int | None], Awaitable[Outcome | None]]


async def _say(call: Call, shown: int | None, **said: Any) -> str | None:
    """The message itself changes, so a tap needs no other answer."""
    if call.incident.ended_at is None:
        return _NOT_OVER
    label = await answers.answer(call.kit.database, call.incident.id, call.user, shown, **said)
    return None if label else _OUT_OF_DATE


async def _edit(call: Call, shown: int | None = None) -> Outcome:
    if call.incident.ended_at is None:
        return _NOT_OVER
    async with call.kit.database.read() as connection:
        label = await label_store.current(connection, call.incident.id, datetime.now(UTC))
    return forms.dialog(call, label_offer.form(label, tuple(call.kit.desk.rules.tools or ())))


async def _save(call: Call, entries: Entries) -> Outcome:
    if call.here is None:
        return _OUT_OF_DATE
    now, action = datetime.now(UTC), entries["action"]
    async with call.kit.database.read() as connection:
        shown = await label_store.current(connection, call.here.id, now)
        service, target = [
            await service_names.working_name(
                connection, await service_details.profile(connection, name, now), now
            )
            for name in (entries["service"], entries["target"] or entries["service"])
        ]
    fix = None
    if action != label_offer.UNKNOWN:
        fix = Mitigation(
            action=action,
            target=None if action == NO_ACTION else target,
            version=(entries["detail"] or None) if action in _WITH_A_VERSION else None,
            words=entries["detail"] if action == OTHER_ACTION else "",
        )
    said = {"verdict": "cause", "service": service, "cause": entries["cause"], "mitigation": fix}
    return await _say(call, shown.id if shown else None, **said) or "Saved. Thank you."


def _mistakes(entries: Entries) -> dict[str, str]:
    wanted = {"service": True, "detail": entries["action"] in (OTHER_ACTION, "set_flag")}
    return {name: "Please fill this in." for name in wanted if wanted[name] and not entries[name]}


async def _file(call: Call, shown: int | None) -> str:
    if call.incident.private:
        return "A private incident's action items stay in its channel."
    count = await filing.file_action_items(call.kit.database, call.incident.id)
    return (
        "Filing them. The links will show in the message." if count else "They are filed already."
    )


async def _postmortem(call: Call) -> str:
    if call.incident.shared_outside:
        return (
            "Another organisation reads that channel. Use "
            f"`midwatch postmortem {call.incident.id}`."
        )
    async with call.kit.database.write() as connection:
        number = call.incident.id
        wanted = (await reviews.get(connection, number)).postmortem_wanted + 1
        await reviews.change(connection, number, postmortem_wanted=wanted, postmortem=None)
        await reviews.call_for(connection, number, "review", datetime.now(UTC))
    return f"I'll post a fresh draft in {card.place(call.incident)}."


async def _scorecard(call: Call) -> Reply:
    async with call.kit.database.read() as connection:
        found = await scorecard.draw_up(connection, datetime.now(UTC))
    content = [
        blocks.section(f"*{title}*", *(mrkdwn.text(line) for line in lines))
        for title, lines in scorecard_lines.sections(found, call.kit.desk.timezone)
    ]
    return Reply("Midwatch's scorecard", content)


_NOT_THE_CAUSE: dict[str, Any] = {"service": None, "cause": "", "mitigation": None}
_TAPS: dict[str, Tap] = {
    label_offer.ACCEPT: _say,
    label_offer.EDIT: _edit,
    label_offer.REJECT: partial(_say, verdict="rejected", mitigation=None),
    label_offer.NOISE: partial(_say, verdict="noise", **_NOT_THE_CAUSE),
    postmortem_post.FILE_ITEMS: _file,
}
SUBCOMMANDS = (
    Subcommand(name="label", run=_edit, help="say what really caused it", needs="steer"),
    Subcommand(name="postmortem", run=_postmortem, help="post a fresh draft", needs="steer"),
    Subcommand(
        name="scorecard",
        run=_scorecard,
        help="how often I am right",
        needs="ask",
        about_an_incident=False,
    ),
)


def register(app: AsyncApp, kit: Kit) -> None:
    Form(callback_id=label_offer.FORM, needs="steer", run=_save, mistakes=_mistakes).register(
        app, kit
    )

    async def tapped(ack: AsyncAck, body: dict[str, Any], action: dict[str, Any]) -> None:
        await ack()
        call = answering.tapped(kit, body)
        await answering.once(call, body["trigger_id"], lambda: _run(call, action))

    for action_id in _TAPS:
        app.action(action_id)(tapped)


async def _run(call: Call, action: dict[str, Any]) -> Outcome | None:
    if refusal := await rights.refusal(call.kit, call.user, "steer"):
        return refusal
    number, _, shown = action["value"].partition(" ")
    async with call.kit.database.read() as connection:
        incident = await incident_store.named(connection, number)
    if incident is None or not rights.shows_in(incident, call.channel_id):
        return _OUT_OF_DATE
    return await _TAPS[action["action_id"]](replace(call, here=incident), int(shown or 0) or None)
