"""How long a browser takes to load an incident with 200 findings."""

import tempfile
from pathlib import Path
from statistics import median

from tests.handlers.dashboard.seeding import seed
from tests.servers.browser import open_page
from tests.servers.midwatch import TOKEN, midwatch

LOADS = 20


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        seed(Path(name), "payments", findings=200)
        signed_in = {"Authorization": f"Bearer {TOKEN}"}
        with midwatch(Path(name)) as bot, open_page(extra_http_headers=signed_in) as page:
            page.wait_for_timeout(5000)  # until start-up work is over
            took = []
            for _ in range(LOADS):
                page.goto(f"{bot.url}/dashboard/incidents/1")
                assert page.locator("#findings li").count() == 200
                took.append(page.evaluate("performance.getEntriesByType('navigation')[0].duration"))
    print(
        f"200 findings: first {took[0]:.0f} ms, median "
        f"{median(took):.0f} ms, slowest {max(took):.0f} ms"
    )


if __name__ == "__main__":
    main()
