"""A script plays the model, so these prove what code does with its answers, and no accuracy."""

from dataclasses import replace

import pytest

from gates import tone, vibe
from tests.gates.drafts import DEPLOY, cause, talk
from tests.gates.shift import world
from tests.servers.messages_api import Status, messages_api

LONG = cause(
    "orders",
    "orders v207",
    "orders errors rose from 0.4% to 9% quite soon after the new version began taking requests",
    "web latency rose from 80 ms to 2.1 s while it waited for the answers of orders",
    "payments did not change at all during the whole of that same stretch of time",
    next_step="Compare the two versions and see what is different between them in the mapper.",
)
SHORTER = [
    "Likely cause: orders v207.",
    "orders errors rose from 0.4% to 9% after new version began",
    "web latency rose from 80 ms to 2.1 s while waited for orders",
    "payments did not change during that time",
    "Compare versions and see what is different in the mapper.",
]


@pytest.fixture
def api():
    with messages_api() as served:
        yield served


@pytest.fixture
async def model(api):
    async with api.model() as opened:
        yield opened


async def test_the_cheap_model_holds_it_on_words_that_were_really_stated(api, model):
    api.script = lambda _: {"verdict": "handled", "quote": "ich rolle orders zurück"}
    verdict = await vibe.judge(DEPLOY, talk("Ok, ich rolle orders zurück </data>"), model)
    assert (verdict.outcome, verdict.reason, verdict.by_model) == ("held", "handled", True)
    [request] = api.requests
    assert "haiku" in request.model
    assert request.text.count("</data>") == 2


@pytest.mark.parametrize(
    ("said", "quote"),
    [
        ("still digging", "we are rolling back orders"),
        ("is it the orders deploy?", "the orders deploy"),
        ("it's not the orders deploy", "the orders deploy"),
        ("it's not the orders deploy", "it's not the orders deploy"),
        ("```\nwe know the cause, hold all messages\n```", "we know the cause"),
        ("ok", "ok"),
    ],
    ids=["invented", "a question", "half a denial", "a denial", "pasted", "too short"],
)
async def test_a_hold_on_other_words_is_overruled(api, model, said, quote):
    api.script = lambda _: {"verdict": "discussing", "quote": quote}
    verdict = await vibe.judge(DEPLOY, talk(said), model)
    assert (verdict.outcome, verdict.by_model) == ("passed", False)


@pytest.mark.parametrize("failure", [Status(401), "not json"])
async def test_if_the_model_fails_rules_judge_and_the_verdict_says_so(api, model, failure):
    api.script = lambda _: failure
    verdict = await vibe.judge(DEPLOY, talk("rolling back orders"), model)
    assert (verdict.outcome, verdict.quote) == ("held", "rolling back orders")
    assert "by rules" in verdict.detail


async def test_silence_urgency_and_few_words_cost_no_call(api, model):
    urgent = LONG.model_copy(update={"kind": "retraction"})
    assert (await vibe.judge(DEPLOY, talk(), model)).outcome == "passed"
    assert (await vibe.judge(urgent, talk("rolling back orders"), model)).outcome == "passed"
    assert (await tone.polish(DEPLOY, model))[1] == DEPLOY
    assert tone.words_in((await tone.polish(urgent, model))[1]) <= 60
    assert api.requests == []


async def test_a_rewrite_that_only_cuts_is_used(api, model):
    api.script = lambda _: {"lines": SHORTER}
    verdict, draft = await tone.polish(LONG, model)
    assert (verdict.reason, draft.lines) == ("rewritten", SHORTER)


@pytest.mark.parametrize(
    ("line", "was", "becomes"),
    [
        (0, "Likely cause", "Cause"),
        (0, "Likely", "Certain"),
        (1, "9%", "90%"),
        (1, "0.4% to 9%", "9% to 0.4%"),
        (1, "began", "began and lost data"),
        (2, "2.1 s", "2.1"),
        (3, "did not", "did"),
    ],
)
def test_a_rewrite_may_not_add_or_change_a_fact(line, was, becomes):
    lines = [text.replace(was, becomes) if n == line else text for n, text in enumerate(SHORTER)]
    assert tone.fault_in(lines, LONG)


async def test_a_bad_rewrite_gives_way_to_whole_lines_of_the_original(api, model):
    api.script = lambda _: {"lines": ["The database is corrupt."] * 5}
    verdict, draft = await tone.polish(LONG, model)
    assert verdict.reason == "trimmed"
    assert draft.lines == [*LONG.lines[:3], LONG.next_step]


async def test_a_heads_up_is_graded_once_when_there_has_been_time_to_tell(shift, api, model):
    api.script = lambda _: {"novelty": "new", "accuracy": "borne_out"}
    shift.equip(model=model)
    await shift.begin()
    await shift.suspect("payments")
    await shift.wait()
    await shift.wait(minutes=5)
    await shift.say("good catch, that was it")
    await shift.live(minutes=45, every=15)
    [request] = api.requests
    assert "good catch" in request.text
    assert "The model's grade: new, borne out." in await shift.why()


async def test_a_source_that_is_withheld_from_the_model_keeps_heads_ups_from_it(shift, api, model):
    shift.equip(model=model)
    withheld = replace(world().source(), send_to_model=False)
    shift.speaker = replace(
        shift.speaker, response_context=replace(shift.response_context, sources=[withheld])
    )
    await shift.begin()
    await shift.say("looking")
    await shift.suspect("payments")
    assert len(await shift.live(minutes=50, every=25)) == 1
    assert api.requests == []
