"""The engine's judgement takes its numbers from weights.py, and from nowhere else."""

import ast
import re
from pathlib import Path

from backtests.freezing import inquiry_of
from benchmarks.sensitivity import removals
from benchmarks.shifted_engine import NUMBERS, OFF, ShiftedEngine, set_to
from integrations.cases import load_case
from investigations import engine
from investigations.engine import weights
from tests.investigations.engine.test_metrics import slow_db

ENGINE = Path(engine.__file__).parent
JUDGING = [
    path
    for stage in ("detect", "detectors", "rank", "report")
    for path in sorted((ENGINE / stage).glob("*.py"))
]
# Limits of work and of what is shown, places in an order, and the like.
NO_WEIGHT = re.compile(r"_?MOST_.*|.*_(LENGTHS?|SECONDS|DEPTH|SIGMAS|SHOWN)|DAYS|LEEWAY")
SHOWING = {"round", "shortened", "listed"}  # their later arguments say how much is shown
PLAIN = {0, 1, 2, 100, 1e-9, 1e-12}  # with percent, and guards against dividing by zero


def strays(node):
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) if NO_WEIGHT.fullmatch(name):
            return
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in SHOWING:
            yield from strays(node.args[0])
        case ast.Slice() | ast.Call(func=ast.Name(id="lru_cache")):
            return
        case ast.BinOp(op=ast.Div(), left=ast.Name() | ast.Attribute(), right=ast.Constant(2)):
            yield node
        case ast.Constant(value=int() | float() as number):
            if number not in PLAIN:
                yield node
        case _:
            for child in ast.iter_child_nodes(node):
                yield from strays(child)


def test_no_number_stands_outside_the_record():
    found = []
    for path in JUDGING:
        lines = path.read_text().splitlines()
        found += [
            f"{path.name}:{node.lineno}: {lines[node.lineno - 1].strip()}"
            for node in strays(ast.parse("\n".join(lines)))
        ]
    assert not found, "Name these in weights.py:\n" + "\n".join(found)


def test_every_number_in_the_record_is_used():
    code = "".join(path.read_text() for path in ENGINE.rglob("*.py"))
    groups = {name: group for name, group in vars(weights).items() if name.isupper()}
    named = {f"{name}.{number}" for name, group in groups.items() for number in vars(group)}
    assert named - set(re.findall(r"\b[A-Z]+\.\w+", code)) == set()


def test_the_benchmarks_partial_rerun_answers_as_a_whole_investigation_does():
    case = inquiry_of(load_case(ENGINE.parents[1] / "lab" / "cases" / "slow-dependency"))
    values = {"SIZES.latency_half": 2.0, "SCORES.nobody_if_mapped": 0.5}
    rerun = ShiftedEngine(case)
    with set_to(values):
        whole = ShiftedEngine(case).usual
    assert rerun.answer_with(values) == whole != rerun.usual


def test_the_benchmark_tells_a_rule_that_a_case_needs_from_one_that_it_does_not():
    assert OFF.keys() <= NUMBERS.keys()
    names = ["SIGNALS.strong", "SHIFTS.precedents_half", "BLAME.by_time_outs"]
    found = removals(ShiftedEngine(slow_db().inquiry()), "db", names, exact=False)
    assert dict(found) == {"SIGNALS.strong": "the grade"}
