"""A release that trips no alert, on the lab at 20 requests a second."""

import subprocess
import time
from datetime import datetime, timedelta

from lab.running import running_lab
from tests.end_to_end.watching import message_saying
from tests.servers.action_target import SECRET as ACTION_SECRET
from tests.servers.action_target import ActionTarget
from tests.servers.midwatch import MIDWATCH, SECRET, TOKEN, environment, midwatch
from tests.servers.process import free_port, program

BASELINE_SECONDS = 45


def test_a_rise_in_errors_to_5_percent_fails_the_watch_and_a_rollback_is_proposed(tmp_path, slack):
    program("prometheus")
    program("prometheus-alertmanager", "alertmanager")
    port = free_port()
    with (
        running_lab(tmp_path / "lab", f"http://127.0.0.1:{port}", SECRET, rate=20) as lab,
        ActionTarget() as target,
    ):
        healthy_until = time.monotonic() + BASELINE_SECONDS
        settings = {
            "sources": {"metrics": {"kind": "prometheus", "url": lab.prometheus_url}},
            "alerts": {"routes": [{"match": {"sender": "alertmanager"}, "to": "drop"}]},
            "actions": {
                "approvers": [slack.user_id],
                "webhooks": {"rollback_deploy": {"url": target.url, "secret": ACTION_SECRET}},
            },
        }
        with midwatch(tmp_path, settings, slack, port) as bot:
            time.sleep(max(0, healthy_until - time.monotonic()))
            lab.switch_on("flaky-deploy")
            assert slack.created_channels() == []
            waited = subprocess.run(
                [
                    *MIDWATCH,
                    "rollout",
                    "wait",
                    "frontend@v2043",
                    "--url",
                    bot.url,
                    "--timeout",
                    "5m",
                ],
                env=environment(tmp_path, MIDWATCH_API_TOKEN=TOKEN),
                cwd=tmp_path,
                capture_output=True,
                text=True,
            )
            assert waited.returncode == 1, waited.stdout + waited.stderr
            assert "frontend@v2043: fail. Error rate is" in waited.stdout
            rollout = bot.api("rollouts/frontend")
            at, decided = (datetime.fromisoformat(rollout[name]) for name in ("at", "decided_at"))
            print(f"Caught after {decided - at}. {rollout['reason']}")
            assert rollout["measures"][0]["compared"] == "with the old version"
            # It counts looks, which are 15 s apart, and one in 30 runs needs a few more by chance.
            assert decided - at < timedelta(minutes=4)
            proposal = message_saying(slack, "Approval needed")
            assert "v2041" in proposal.text
            assert target.changes == []
            print(slack.transcript())
