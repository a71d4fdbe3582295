"""How accuracy moves when each of the engine's numbers is shifted by a fifth, or switched off.

    python -m benchmarks.sensitivity RESULTS.jsonl [CASES_DIR ...] [--exact]

Each case is added to RESULTS.jsonl as it ends, so a run that was stopped goes on from there. The
method is in docs/measurements/sensitivity.md.
"""

import argparse
import asyncio
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypedDict

from backtests.freezing import inquiry_of
from backtests.healthy import NoHealthyStretch, before_the_fault
from backtests.runner import find_cases
from backtests.survey import survey
from backtests.truth import read_truth
from benchmarks.shifted_engine import NUMBERS, OFF, Answer, ShiftedEngine, shifted
from incidents.diagnosis.assessment import LIKELY
from integrations.cases import load_case
from investigations.inquiry import Inquiry
from tests.investigations.ablations import SEEDS
from tests.investigations.simulator import Scenario, simulate

FACTORS = {"down": 0.8, "up": 1.2}
SCREENED_TOGETHER = 6
SIMULATED = 120
SURER_BY = 0.01
RECORDED = "recorded"  # only these are shifted; the rest are for switching rules off


class Trial(NamedTuple):
    name: str
    kind: str
    inquiry: Inquiry
    truth: str | None


class Grade(NamedTuple):
    right: bool  # the first suspect is, or a false alarm stays under "likely"
    misled: bool  # it is wrong, and "likely"


class Result(TypedDict):
    case: str
    kind: str
    usual: Grade
    read: list[str]
    moving: list[str]  # seen to move a score or the confidence
    regraded: list[tuple[str, str, Grade]]  # a number, its direction, and the grade then
    needed: dict[str, str]  # a number, and what changes without it


def grade(answer: Answer, truth: str | None) -> Grade:
    is_sure = answer.confidence >= LIKELY
    right = [name for name, _ in answer.scores[:1]] == [truth] if truth else not is_sure
    return Grade(right, is_sure and not right)


def difference(usual: Answer, other: Answer, truth: str | None) -> str | None:
    """The gravest that a responder would notice."""

    def word(answer: Answer) -> bool | None:
        return answer.confidence >= LIKELY if answer.cause else None

    is_surer = other.cause is not None and other.confidence >= usual.confidence + SURER_BY
    changes = {
        "the grade": grade(other, truth) != grade(usual, truth),
        "a wrong answer is surer": is_surer and not grade(other, truth).right,
        "the word for its confidence": word(other) != word(usual),
        "the card": (other.cause, other.card) != (usual.cause, usual.card),
    }
    return next((what for what, is_so in changes.items() if is_so), None)


def culprits(
    names: Sequence[str], ask: Callable[[Sequence[str]], Answer], differs: Callable[[Answer], bool]
) -> Iterator[tuple[str, Answer]]:
    """Those that make a difference alone. A group that makes none is not taken apart."""
    if names and differs(answer := ask(names)):
        if len(names) == 1:
            yield names[0], answer
        else:
            yield from culprits(names[: len(names) // 2], ask, differs)
            yield from culprits(names[len(names) // 2 :], ask, differs)


def removals(
    engine: ShiftedEngine, truth: str | None, names: Sequence[str], exact: bool
) -> Iterator[tuple[str, str]]:
    """Those of the numbers that this case needs, each with what changes without it."""
    costly = [] if exact else [name for name in names if name in engine.read_early]
    for group in (costly, *([name] for name in names if name not in costly)):
        for name, answer in culprits(
            group,
            lambda some: engine.answer_with({name: OFF[name] for name in some}),
            lambda answer: bool(difference(engine.usual, answer, truth)),
        ):
            yield name, difference(engine.usual, answer, truth) or ""


def shifts(
    engine: ShiftedEngine,
    truth: str | None,
    read: Sequence[str],
    moving: Collection[str],
    exact: bool,
) -> Iterator[tuple[str, str, Grade]]:
    """`moving` are known to move scores, so only their effect on the grade is sought."""
    usual = grade(engine.usual, truth)
    costly = [name for name in read if name in engine.read_early]
    alone = read if exact else [name for name in read if name in moving and name not in costly]
    known = [name for name in costly if name in moving and name not in alone]
    still = [name for name in (*costly, *read) if name not in (*alone, *known)]
    searches: list[tuple[list[str], Callable[[Answer], bool]]] = [
        (list(dict.fromkeys(still)), engine.usual.__ne__),
        *(([name], engine.usual.__ne__) for name in alone),
        *(
            (known[first : first + SCREENED_TOGETHER], lambda it: grade(it, truth) != usual)
            for first in range(0, len(known), SCREENED_TOGETHER)
        ),
    ]
    for direction, factor in FACTORS.items():

        def ask(names: Sequence[str], factor: float = factor) -> Answer:
            return engine.answer_with({name: shifted(NUMBERS[name], factor) for name in names})

        for names, differs in searches:
            for name, answer in culprits(names, ask, differs):
                yield name, direction, grade(answer, truth)


def measure(trial: Trial, earlier: Sequence[Result], exact: bool) -> Result:
    """One case that needs a number is enough, so no later one is tried without it."""
    engine, truth = ShiftedEngine(trial.inquiry), trial.truth
    usual = grade(engine.usual, truth)
    read = [name for name in NUMBERS if name in engine.read_early | engine.read_late]
    moving = {name for result in earlier for name in result["moving"]}
    doubted = OFF.keys() - {name for result in earlier for name in result["needed"]}
    found = list(shifts(engine, truth, read, moving, exact)) if trial.kind == RECORDED else []
    return Result(
        case=trial.name,
        kind=trial.kind,
        usual=usual,
        read=read,
        moving=sorted({name for name, *_ in found}),
        regraded=[each for each in found if each[2] != usual],
        needed=dict(removals(engine, truth, [name for name in read if name in doubted], exact)),
    )


def trials(folders: Sequence[Path], done: Collection[str]) -> Iterator[Trial]:
    truths = {path: read_truth(path) for folder in folders for path in find_cases(folder)}
    faults = [truth.started_at for truth in truths.values() if truth and truth.started_at]
    for path, truth in truths.items():
        if truth and str(path) not in done:
            case = load_case(path)
            # The healthy stretch comes first, so that a case that is done has had it.
            if truth.service and truth.started_at and f"{path}, before" not in done:
                with suppress(NoHealthyStretch):
                    calm = before_the_fault(case, truth, asyncio.run(survey(case)), faults)
                    yield Trial(f"{path}, before", "healthy", inquiry_of(calm), None)
            yield Trial(str(path), RECORDED, inquiry_of(case), truth.service)
    for seed in SEEDS[:SIMULATED] if folders else ():
        for is_healthy in (False, True):
            if (name := f"seed {seed}" + ", healthy" * is_healthy) not in done:
                stage, culprit = simulate(Scenario.drawn(seed, healthy=is_healthy))
                yield Trial(name, "simulated", stage.inquiry(), None if is_healthy else culprit)


def totals(results: Sequence[Result]) -> Iterator[str]:
    yield f"{len(NUMBERS)} numbers."
    for kind, count in Counter(result["kind"] for result in results).items():
        grades = (result["usual"] for result in results if result["kind"] == kind)
        right, misled = map(sum, zip(*grades, strict=True))
        yield f"{count} {kind} cases: {right} right, {misled} misled."


def of_removals(results: Sequence[Result]) -> Iterator[str]:
    needed = {name: (what, it["case"]) for it in results for name, what in it["needed"].items()}
    yield f"\n{len(needed)} are needed by a case:"
    for name in filter(needed.__contains__, NUMBERS):
        yield "{:36}{:30}{}".format(name, *needed[name])
    yield _listed("are needed by no case, so need a test", OFF.keys() - needed.keys())
    yield _listed("can't be switched off", NUMBERS.keys() - OFF.keys())


def of_shifts(results: Sequence[Result]) -> Iterator[str]:
    changes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for result in results:
        was_right, was_misled = result["usual"]
        for name, direction, (right, misled) in result["regraded"]:
            changes[name, direction].update(
                lost=was_right > right, won=right > was_right, misled=misled - was_misled
            )
    read = {name for result in results for name in result["read"]}
    moving = {name for result in results for name in result["moving"]}
    regrading = {name for name, _ in changes}
    yield f"\n{'':36}{'value':>8}{'to':>8}{'lost':>6}{'won':>5}{'misled':>8}"
    for (name, way), it in sorted(changes.items(), key=lambda p: (-p[1]["lost"], p[0])):
        value = NUMBERS[name]
        figures = f"{it['lost']:6}{it['won']:5}{it['misled']:+8}"
        yield f"{name:36}{value:8.4g}{shifted(value, FACTORS[way]):8.4g}{figures}"
    yield f"\n{len(regrading)} change a grade when shifted."
    yield _listed("move scores, and change no grade", moving - regrading)
    yield _listed("are read, and move no score", read - moving)
    yield _listed("are not exercised by these cases", NUMBERS.keys() - read)


def _listed(what: str, names: Collection[str]) -> str:
    return f"\n{len(names)} {what}: {', '.join(it for it in NUMBERS if it in names)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--exact", action="store_true", help="try every number alone")
    options = parser.parse_args()
    with options.results.open("a+") as file:
        file.seek(0)
        results: list[Result] = list(map(json.loads, file))
        for trial in trials(options.folders, done={it["case"] for it in results}):
            results.append(measure(trial, results, options.exact))
            print(json.dumps(results[-1]), file=file, flush=True)
    recorded = [it for it in results if it["kind"] == RECORDED]
    print(*totals(results), *of_shifts(recorded), *of_removals(results), sep="\n")


if __name__ == "__main__":
    main()
