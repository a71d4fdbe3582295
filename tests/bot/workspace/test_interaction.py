"""Commands, clicks, forms and events reach a real Bolt app, over HTTP and over its socket."""

import asyncio

import pytest
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.workspace import Workspace
from bot.workspace.records import Refusal
from tests.bot.workspace.outcomes import error_of
from tests.bot.workspace.sample_app import FORM, actions, app_over_http, bolt_app, button
from tests.servers.process import eventually

HERE = {"channel": Workspace.announce_channel}


async def until(check):
    return await asyncio.to_thread(eventually, check, 10)


@pytest.fixture(params=["http", "socket"])
async def heard(request, workspace):
    if request.param == "http":
        with app_over_http(workspace) as events:
            yield events
        return
    events = []
    handler = AsyncSocketModeHandler(bolt_app(workspace, events), workspace.app_token)
    await handler.connect_async()
    await until(lambda: workspace.delivery.sockets)
    yield events
    await handler.close_async()


async def test_a_command_is_answered_privately(workspace, client, heard):
    assert (await workspace.command("/try a<b & é @you")).ok
    [reply] = workspace.messages()
    assert reply.text == f"You said: a&lt;b &amp; é <@{workspace.user_id}|you>"
    assert reply.only_for == workspace.user_id
    assert (await client.conversations_history(**HERE))["messages"] == []


async def test_a_click_carries_who_and_what(workspace, client, heard):
    await client.chat_postMessage(**HERE, text="x", blocks=[actions(button("approve", value="v1"))])
    [message] = workspace.messages()
    assert (await workspace.acting_as("U7").click("approve", message)).ok
    await until(lambda: message.edits)
    assert (message.text, message.blocks) == ("<@U7> approved v1", [])


async def test_a_press_outlasts_an_edit_unless_its_own_block_has_changed(workspace, client):
    def card(text, value):
        heading = {"type": "header", "text": {"type": "plain_text", "text": text}}
        return {"text": "x", "blocks": [heading, actions(button("approve", value=value))]}

    ts = (await client.chat_postMessage(**HERE, **card("Open", "v1")))["ts"]
    [message] = workspace.messages()
    as_drawn = message.blocks[1]["block_id"]
    await client.chat_update(**HERE, ts=ts, **card("Still open", "v1"))
    await workspace.person.click("approve", message, block_id=as_drawn)
    await client.chat_update(**HERE, ts=ts, **card("Still open", "v2"))
    with pytest.raises(Refusal, match="action_not_found"):
        await workspace.person.click("approve", message, block_id=as_drawn)


async def test_a_form_stays_open_until_it_is_right(workspace, heard):
    await workspace.command("/try form")
    await until(lambda: workspace.person.view)
    assert "required" in (await workspace.submit({})).body["errors"]["title"]
    assert (await workspace.submit({"title": "x"})).body["errors"] == {"title": "Say more."}
    assert (await workspace.submit({"title": "Checkout is down"})).ok
    assert workspace.person.view is None
    assert [each.text for each in await until(workspace.messages)] == ["sev2 Checkout is down"]


async def test_events_arrive_and_a_retry_keeps_its_id(workspace, heard):
    message, _ = await workspace.say("@midwatch why?")
    await until(lambda: len(heard) == 2)
    await workspace.delivery.retry(message)
    await until(lambda: len(heard) == 3)
    assert [each["event"]["type"] for each in heard] == ["message", "app_mention", "message"]
    assert heard[0]["event"]["text"] == f"<@{workspace.bot_user_id}> why?"
    assert heard[0]["event_id"] == heard[2]["event_id"] != heard[1]["event_id"]


async def test_an_event_that_fails_is_sent_again(workspace, heard):
    workspace.delivery.ack_seconds, workspace.delivery.retry_seconds = 0, (0.1,)
    [first] = await workspace.say("it's not the database")
    workspace.delivery.ack_seconds = 3
    assert not first.ok
    await until(lambda: heard)
    assert heard[-1]["event_id"] == first.payload["event_id"]


async def test_a_missed_acknowledgement_is_noted(workspace, heard):
    workspace.delivery.ack_seconds = 0.2
    assert "did not acknowledge" in (await workspace.command("/try slow")).problem
    assert workspace.messages() == []


async def test_an_app_with_another_signing_secret_refuses_the_request(workspace):
    with app_over_http(workspace, signing_secret="other"):
        assert "status 401" in (await workspace.command("/try")).problem


async def test_a_trigger_works_once_and_expires(workspace, client):
    fresh, stale = [(await workspace.command("/try")).payload["trigger_id"] for _ in range(2)]
    workspace.team.triggers[stale].expires -= 3
    errors = [
        await error_of(client.views_open(trigger_id=trigger, view=FORM))
        for trigger in (fresh, fresh, stale, "made-up")
    ]
    assert errors == [None, "exchanged_trigger_id", "expired_trigger_id", "invalid_trigger_id"]


async def test_a_response_url_works_five_times_in_half_an_hour(workspace):
    async def new_url():
        return AsyncWebhookClient((await workspace.command("/try")).payload["response_url"])

    webhook = await new_url()
    assert [(await webhook.send(text="x")).status_code for _ in range(6)] == [200] * 5 + [404]
    webhook = await new_url()
    for slot in workspace.team.reply_slots.values():
        slot.expires -= 30 * 60
    assert "expired_url" in (await webhook.send(text="x")).body
    assert len(workspace.messages()) == 5
