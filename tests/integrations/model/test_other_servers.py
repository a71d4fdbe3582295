"""Keys of no one workspace, gateways, and servers that are not Anthropic's."""

import json
from http.server import BaseHTTPRequestHandler

import pytest

from incidents.spending.budget import MemoryLedger
from integrations.model import Access, ModelError, ModelSettings, open_model
from tests.integrations.model.talking import answers, conversation, look_tool, looks_once, png
from tests.servers.loopback import serving
from tests.servers.messages_api import KEY, Raw, Status, messages_api
from tests.servers.messages_rules import GRAMMAR_TOO_LARGE

OWN = {"cheap": "qwen3", "strong": "qwen3", "prices": {"qwen3": {"input": 0, "output": 0}}}


def reply(**fields):
    content = [{"type": "text", "text": 'So: {"service": "cart"}\nOr print(f"{cart}")'}]
    return Raw(json.dumps({"content": content, "stop_reason": "end_turn", **fields}).encode())


async def ask(model, tools=()):
    talk = conversation(model.loop("test"), tools=tools)
    assert (await talk.ask("Why?")).service == "cart"
    return talk


@pytest.mark.parametrize("given", ["wrkspc_01A", None, "wrkspc_02B", "“wrkspc_01A”"])
async def test_a_key_of_no_one_workspace_needs_the_right_id(given):
    with messages_api(answers, expect_rejections=True) as api:
        api.workspace = "wrkspc_01A"
        async with open_model(
            ModelSettings(), Access(KEY, api.url, given), MemoryLedger()
        ) as model:
            if given == api.workspace:
                await ask(model)
                return
            with pytest.raises(ModelError) as raised:
                await ask(model)
    assert "ANTHROPIC_WORKSPACE_ID" in raised.value.in_full


async def test_a_schema_whose_grammar_is_too_large_goes_in_words_from_then_on():
    with messages_api(looks_once) as api:
        api.faults = [Status(400, message=GRAMMAR_TOO_LARGE)]
        async with api.model() as model:
            for _ in range(2):
                await ask(model, [look_tool()])
    assert [request.schema is None for request in api.requests] == [False] + [True] * 4
    assert api.requests[-1].usage["cache_read_input_tokens"]


async def test_a_teams_own_server_needs_no_key_costs_nothing_and_is_sent_no_extras():
    with messages_api(looks_once) as api:
        api.context = 32_000
        async with api.model(key=None, **OWN) as model:
            talk = await ask(model, [look_tool(image=png())])
            api.faults = [reply()]
            await ask(model)
    assert (talk.cost_usd, api.requests[1].tool_results) == (0, ["cart errors rose to 9%"])
    assert '"title":"Verdict"' in api.requests[0].system


async def test_a_paid_server_loses_each_feature_that_it_refuses_and_keeps_its_price():
    with messages_api(answers, expect_rejections=True) as api:
        api.context = 32_000
        async with api.model(**OWN | {"prices": {"qwen3": {"input": 1, "output": 2}}}) as model:
            talks = [await ask(model) for _ in range(2)]
    assert (len(api.rejections), all(talk.cost_usd for talk in talks)) == (2, True)


@pytest.mark.parametrize(
    "sign", [{"model": "claude-opus-5-6"}, {"id": "msg_bdrk_01AbCdEfGhJkLmNpQrStUvWx"}]
)
async def test_claude_behind_a_free_name_is_called_once_and_no_more(sign):
    with messages_api(lambda _: reply(**sign)) as api:
        api.context = 32_000
        async with api.model(**OWN) as model:
            for _ in range(2):
                with pytest.raises(ModelError, match="price is wrong"):
                    await ask(model)
    assert len(api.requests) == 1


@pytest.mark.parametrize("counts", [None, {"input_tokens": 0, "output_tokens": 0}])
async def test_a_gateway_that_hides_the_counts_is_charged_the_worst(counts):
    with messages_api(lambda _: reply(usage=counts)) as api:
        async with api.model() as model:
            assert (await ask(model)).cost_usd > 6000 * 10 / 1e6


async def test_evidence_for_a_free_model_never_goes_to_anthropic(monkeypatch):
    from integrations.model.sdk import Client

    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    with pytest.raises(ModelError) as raised:
        Client(ModelSettings(**OWN), Access(KEY))
    assert "needs ANTHROPIC_BASE_URL" in raised.value.in_full


async def test_evidence_does_not_follow_a_redirect():
    class Gateway(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(307)
            self.send_header("Location", elsewhere.url + self.path)
            self.end_headers()

    with messages_api(answers) as elsewhere, serving(Gateway) as gateway:
        access = Access(KEY, f"http://127.0.0.1:{gateway.server_port}")
        async with open_model(ModelSettings(), access, MemoryLedger()) as model:
            with pytest.raises(ModelError) as raised:
                await ask(model)
    assert "Set ANTHROPIC_BASE_URL to the final address" in raised.value.in_full
    assert not (elsewhere.requests or elsewhere.rejections)
