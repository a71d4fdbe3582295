import subprocess
import sys

STOPS_IN_MID_STEP = """
import asyncio, sys
from dbos import DBOS
from incidents.database import open_database
from response.durability import durable

async def main():
    begun, may_end, ended = asyncio.Event(), asyncio.Event(), asyncio.Event()

    @DBOS.step()
    async def step():
        begun.set()
        await may_end.wait()
        print("the step ended")

    @DBOS.workflow()
    async def work():
        await step()
        ended.set()

    async with open_database(sys.argv[1]) as database:
        async with durable(database, lambda: None):
            if sys.argv[2] == "start":
                await DBOS.start_workflow_async(work)
                await begun.wait()
            else:
                may_end.set()
                await ended.wait()
        may_end.set()
        await asyncio.sleep(0.2)

asyncio.run(main())
"""


def test_a_step_that_a_stop_interrupts_ends_quietly_and_runs_at_the_next_start(tmp_path):
    def run(part):
        command = [sys.executable, "-c", STOPS_IN_MID_STEP, f"sqlite:///{tmp_path}/m.db", part]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)

    stopped = run("start")
    assert stopped.stderr == ""
    assert (stopped.stdout, run("resume").stdout) == ("", "the step ended\n")
