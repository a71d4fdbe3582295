"""A real commit, a real rollout and the lab's real crash, on one card."""

import asyncio
import json
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from lab.running import running_lab
from lab.shop import services
from tests.end_to_end.test_lab import BASELINE_SECONDS, ONLY_ERROR_ALERTS
from tests.end_to_end.test_serve import card_saying
from tests.end_to_end.watching import message_saying
from tests.servers.github import TOKEN, github
from tests.servers.kubernetes import kubernetes, workload
from tests.servers.loki import Loki
from tests.servers.midwatch import SECRET, midwatch
from tests.servers.process import free_port, program

CRASHING = 'order["billing_country"].upper()'


class LabLoki(Loki):
    """Holds what the lab has logged so far."""

    def __init__(self, path):
        super().__init__()
        self._path = path

    def answer(self, path, params):
        rows = self._path.read_text().split("\n")[:-1]
        self.entries = [self._entry(row) for row in rows]
        return super().answer(path, params)

    @staticmethod
    def _entry(row):
        line = json.loads(row)
        milliseconds = round(datetime.fromisoformat(line["@timestamp"]).timestamp() * 1000)
        return milliseconds * 10**6, {"service_name": line["service"]}, row


def release(hub):
    """The lab's own code, with the line that crashes added by one of three commits."""
    shop, at = hub.repository("acme/shop"), datetime.now(UTC) - timedelta(hours=3)
    code, path = Path(services.__file__).read_text(), "lab/shop/services.py"
    assert CRASHING in code
    shop.commit("Start", {path: code.replace(CRASHING, '"US"')}, tag="v811", at=at)
    shop.commit("Reword the receipt", {"receipt.txt": "Thanks\n"}, pull=411, at=at)
    culprit = shop.commit("Work out tax by country", {path: code}, pull=412, at=at)
    shop.commit("Update the README", {"README.md": "A shop\n"}, tag="v812", pull=413, at=at)
    return shop, culprit


def test_one_card_ties_the_errors_to_the_revision_the_commit_and_the_log_line(tmp_path, slack):
    program("prometheus")
    program("prometheus-alertmanager", "alertmanager")
    port = free_port()
    with kubernetes(tmp_path / "kubernetes") as cluster, github(tmp_path / "github") as hub:
        shop, culprit = release(hub)
        namespace = cluster.namespace("shop")
        cluster.deploy(namespace, workload("checkout", "acme/checkout:v811"))
        with (
            running_lab(tmp_path / "lab", f"http://127.0.0.1:{port}", SECRET) as lab,
            LabLoki(lab.directory / "logs.jsonl") as loki,
        ):
            healthy_until = time.monotonic() + BASELINE_SECONDS
            settings = {
                "slack": {"announce_channel": slack.announce_channel},
                "sources": {
                    "metrics": {"kind": "prometheus", "url": lab.prometheus_url},
                    "logs": {"kind": "loki", "url": loki.url},
                    "cluster": {"kind": "kubernetes", "kubeconfig": str(cluster.kubeconfig)},
                    "github": hub.settings(services={"checkout": "acme/shop"}),
                },
                "alerts": {"routes": ONLY_ERROR_ALERTS},
                "actions": {
                    "approvers": [slack.user_id],
                    "github": {"url": hub.url, "bearer_token": TOKEN, "repositories": "acme/shop"},
                },
            }
            with midwatch(tmp_path, settings, slack, port):
                time.sleep(max(0, healthy_until - time.monotonic()))
                cluster.change(namespace, "checkout", image="acme/checkout:v812")
                lab.switch_on("bad-deploy")
                card_saying(slack, "stack trace")
                # The first wave may have too few samples to measure the impact.
                card = card_saying(slack, "of requests failing")

                offer = message_saying(slack, "Revert “Work out tax", with_button="Open the draft")
                assert shop.opened == []
                assert asyncio.run(slack.click("approve", offer)).ok
                message_saying(slack, "The draft is open")

    (pull,) = shop.opened
    assert pull["draft"]
    assert "New error in checkout" in pull["body"]
    assert shop.git("diff", "--name-only", "main", pull["head"]) == "lab/shop/services.py"
    assert CRASHING not in shop.git("show", f"{pull['head']}:lab/shop/services.py")
    text = slack.text_of(card)
    assert "of requests failing" in card.text
    assert "cause: checkout v812" in card.text
    assert text.count("was deployed") == 1  # though the lab posts it to /changes too
    assert "revision 2" in text
    assert f"Commit {culprit[:7]} “Work out tax by country” (#412) changed services.py" in text
    assert f"{hub.web}/acme/shop/commit/{culprit}" in json.dumps(card.blocks)
    assert "New error in checkout" in text
    (channel,) = slack.created_channels()
    assert len(slack.pins(channel.id)) == 1
