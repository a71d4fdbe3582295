"""A made-up fleet's metrics, for a real Prometheus: a call tree in which one service fails."""

import random
from collections.abc import Callable
from functools import cache
from typing import Any

from tests.servers.prometheus import History

BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
PODS = 2
ENTRY = "service-0"
CULPRIT = "service-4"
_FAILING_SHARE = {4: 0.3, 1: 0.1, 0: 0.03}  # the culprit, and its callers up to the entry


def history(services: int, start: float, end: float, fault_at: float) -> Any:
    """Scraped every 15 s. Service n calls services 3n+1 to 3n+3."""
    written = History(start, end, interval=15)
    noise = random.Random(1)

    def around(level: float) -> Callable[[float], float]:
        return cache(lambda time: level * (1 + 0.05 * random.Random(time * level).gauss(0, 1)))

    def requests(name: str, labels: dict[str, str], served_by: int) -> None:
        rate, duration = around(noise.uniform(10, 30)), around(noise.uniform(0.03, 0.04))

        def failing(time: float) -> float:
            return rate(time) * (_FAILING_SHARE.get(served_by, 0.001) if time > fault_at else 0.001)

        for status, share in (("200", lambda t: rate(t) - failing(t)), ("500", failing)):
            with_status = labels | {"http_response_status_code": status}
            written.histogram(name, with_status, share, duration, BUCKETS)

    for number in range(services):
        for pod in range(PODS):
            service = f"service-{number}"
            labels = {"service_name": service, "job": service, "pod": f"{service}-{pod}"}
            requests("http_server_request_duration_seconds", labels, number)
            for callee in range(3 * number + 1, min(3 * number + 4, services)):
                outbound = labels | {"server_address": f"service-{callee}"}
                requests("http_client_request_duration_seconds", outbound, callee)
            written.counter("process_cpu_seconds_total", labels, around(noise.uniform(0.1, 0.5)))
            written.gauge("process_resident_memory_bytes", labels, around(noise.uniform(2e8, 4e8)))
            written.gauge("up", labels, 1)
    return written
