from datetime import timedelta

from incidents.services.changes import Change
from incidents.values.window import Window
from investigations.engine.clue import Clue, Sign
from investigations.engine.rank.ranking import RankedService, Weighed
from investigations.engine.report.findings import case_against
from investigations.engine.scene import Origin
from tests.support.alerting import START


def test_after_a_deploy_a_raw_count_of_the_same_errors_gives_way_to_the_new_error():
    origin = Origin("metrics", "query", Window.ending(START, timedelta(hours=1)))
    deploy = Change(service="cart", kind="deploy", summary="v2", at=START)

    def weighed(check, blame, **more):
        clue = Clue(service="cart", claim=check, strength=0.8, origin=origin, check=check, **more)
        return Weighed(clue, blame, blame)

    clues = [
        weighed("shapes", 0.9, sign=Sign.FAILING, detail=weighed("narrowing", 0).clue),
        weighed("signals", 0.8, sign=Sign.FAILING),
        weighed("error_logs", 0.8, sign=Sign.FAILING),
        weighed("changes", 0.8, change=deploy),
    ]
    case = case_against(RankedService("cart", 0.9, clues))
    assert {clue.check for _, clue in case[:3]} == {"changes", "signals", "error_logs"}
