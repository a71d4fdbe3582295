"""Memory with 100 open incidents that keep getting alerts, and how long Midwatch takes to start.

python -m benchmarks.soak [MINUTES]
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks import fleet
from tests.servers.midwatch import MIDWATCH, midwatch
from tests.servers.prometheus import prometheus
from tests.servers.slack import local_slack

INCIDENTS = 100


def megabytes(pid: int) -> float:
    """Resident, with all its children. Libraries that they share count for each."""
    resident = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for each in lists for child in each.read_text().split()]
    return int(resident[1] if resident else 0) * 1024 / 1e6 + sum(map(megabytes, children))


def starting(folder: Path) -> None:
    helping, serving = [], []
    for _ in range(7):
        began = time.perf_counter()
        subprocess.run([*MIDWATCH, "--help"], check=True, capture_output=True)
        helping.append((helped := time.perf_counter()) - began)
        with midwatch(folder):
            serving.append(time.perf_counter() - helped)
    print(f"--help: median {median(helping):.2f} s. Ready: median {median(serving):.2f} s")


def soak(folder: Path, minutes: int) -> None:
    now = time.time()
    history = fleet.history(50, now - 4000, now + 60 * minutes + 300, fault_at=now - 60)
    with (
        prometheus(folder / "prometheus", history=history) as url,
        local_slack(rate_limits=False) as slack,
    ):
        settings = {
            "slack": {"announce_channel": slack.announce_channel},
            "sources": {"metrics": {"kind": "prometheus", "url": url}},
            "alerts": {"group_within": "1ms", "storm": {"after": 1000}},
        }
        with midwatch(folder, settings, slack) as bot:
            readings = []
            for _ in range(minutes):
                for number in range(INCIDENTS):
                    alert = {"title": f"Errors {number}", "service": f"service-{number % 50}"}
                    bot.post("/alerts/generic", alert)
                    time.sleep(60 / INCIDENTS)
                readings.append(round(megabytes(bot.process.pid)))
            print(f"{bot.gauge('open_incidents'):.0f} open incidents, MB each minute: {readings}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as two:
        starting(Path(one))
        if length := int(sys.argv[1]) if sys.argv[1:] else 15:
            soak(Path(two), length)
