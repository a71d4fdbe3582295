"""The terminal, MCP and A2A, on a real fault in the lab."""

import asyncio
import json
import subprocess
import time

from lab.running import running_lab
from tests.end_to_end.test_lab import BASELINE_SECONDS, ONLY_ERROR_ALERTS
from tests.end_to_end.test_learning import command
from tests.end_to_end.test_serve import card_saying
from tests.end_to_end.watching import message_saying
from tests.servers import action_target
from tests.servers.agents import a2a_task, mcp_client
from tests.servers.midwatch import MIDWATCH, SECRET, environment, midwatch
from tests.servers.process import eventually, free_port, program

CODER, TRIAGE = "the-token-of-the-coder", "the-token-of-the-triage-bot"


def flush(service, tool):
    return {"incident": 1, "tool": tool, "args": {"service": service}, "reason": "It may be stale"}


async def by_mcp(url):
    progress = []

    async def note(done, total, message):
        progress.append(message)

    async with mcp_client(url, CODER) as client:
        result = await client.call_tool(
            "investigate", {"description": "frontend is failing"}, progress_callback=note
        )
        found = result.structured_content
        assert (found["suspects"][0], found["incident"]) == ("payments", 1)
        assert "Reading the sources about frontend" in progress
        read = await client.call_tool("describe_system", {})
        assert "payments" in read.content[0].text
        asked = await client.call_tool("request_action", flush("payments", "flush_cache"))
        assert asked.structured_content["state"] == "waiting"


async def by_a2a(url):
    state, progress, found = await a2a_task(url, TRIAGE, "frontend is failing")
    assert (state, found["suspects"][0]) == ("COMPLETED", "payments")
    assert progress[0] == "Reading the sources about frontend"
    _, _, asked = await a2a_task(
        url, TRIAGE, {"tool": "request_action", "arguments": flush("checkout", "rotate_logs")}
    )
    assert asked["state"] == "waiting"


def test_each_door_finds_the_cause_and_what_agents_ask_for_waits_for_a_person(tmp_path, slack):
    program("prometheus")
    program("prometheus-alertmanager", "alertmanager")
    port, alone = free_port(), tmp_path / "alone"
    with (
        running_lab(tmp_path / "lab", f"http://127.0.0.1:{port}", SECRET) as lab,
        action_target.ActionTarget() as target,
    ):
        healthy_until = time.monotonic() + BASELINE_SECONDS
        hook, scopes = (
            {"url": target.url, "secret": action_target.SECRET},
            ["read", "investigate", "act"],
        )
        sources = {"sources": {"metrics": {"kind": "prometheus", "url": lab.prometheus_url}}}
        settings = sources | {
            "alerts": {"routes": ONLY_ERROR_ALERTS},
            "actions": {
                "approvers": [slack.user_id],
                "webhooks": {
                    "flush_cache": hook | {"kind": "cache"},
                    "rotate_logs": hook | {"kind": "logs"},
                },
            },
            "agents": {
                "coder": {"token": CODER, "scopes": scopes},
                "triage": {"token": TRIAGE, "scopes": scopes},
            },
        }
        alone.mkdir()
        (alone / "midwatch.yml").write_text(json.dumps(sources))
        with midwatch(tmp_path, settings, slack, port) as bot:
            time.sleep(max(0, healthy_until - time.monotonic()))
            lab.switch_on("payment-errors")
            card_saying(slack, "cause: payments")
            assert "cause: payments" in command(alone, "investigate", "frontend is failing")
            assert json.loads(command(alone, "ask", "what is wrong with payments?", "--json"))[
                "answer"
            ]
            asyncio.run(by_mcp(bot.url))
            asyncio.run(by_a2a(bot.url))
            plan = command(tmp_path, "act", "1", "flush_cache", "service=frontend")
            assert "To propose it, add --request" in plan
            refused = subprocess.run(
                [*MIDWATCH, "act", "1", "scale_down", "service=frontend"],
                cwd=tmp_path,
                env=environment(tmp_path),
                capture_output=True,
            )
            assert refused.returncode == 1

            proposal = message_saying(slack, "coder", with_button="Reject")
            message_saying(slack, "triage", with_button="Reject")
            assert len(bot.api("incidents/1/actions")["actions"]) == 2
            assert not target.changes
            asyncio.run(slack.click("approve", proposal))
            eventually(lambda: target.changes)
            assert "Action flush_cache" in command(tmp_path, "show", "1")
    assert [each["action"] for each in target.changes] == ["flush_cache"]
