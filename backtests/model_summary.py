"""What a model added to a backtest, and at what cost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from backtests.comparison import Comparison, compare
from backtests.results import CaseResult
from backtests.summary import Summary, summarise
from incidents.values.record import Record
from integrations.model import ModelSettings


class ModelSummary(Record):
    cheap: str
    strong: str
    replayed: bool  # its costs are those of the run that was recorded
    engine_alone: Summary
    comparison: Comparison  # from the engine alone to the whole loop
    run: int  # cases that were neither broken nor skipped
    answered: int  # those in which the model replied at all
    helped: int  # those in which something that it said passed the checks
    own_view_right: int = 0  # those in which the lead itself named the cause, whatever came of it
    setbacks: dict[str, int]  # the commonest first
    median_cost_usd: float
    max_cost_usd: float

    def notes(self) -> Iterator[str]:
        moves = self.comparison.top1
        yield (
            f"With {self.cheap} and {self.strong}, top-1 gained {moves.gained} and lost "
            f"{moves.lost} (McNemar p = {moves.p_value:.2g})."
        )
        replied = f"The model replied in {self.answered} of {self.run} cases"
        yield f"{replied}, and helped in {self.helped}."
        yield f"Its lead named the true cause in {self.own_view_right}."
        for setback, count in self.setbacks.items():
            yield f"In {count} of them, {setback}."
        yield f"Median cost a case: ${self.median_cost_usd:.3f} (most ${self.max_cost_usd:.3f})."
        if self.replayed:
            yield "This run replayed a recording and spent nothing. The costs are the recording's."


def _lead_was_right(result: CaseResult) -> bool:
    steps = result.reasoning.steps if result.reasoning else ()
    named = [step.suspect for step in steps if step.agent == "lead"]
    return bool(result.cause) and named[-1:] == [result.cause]


def summarise_model(
    results: Sequence[CaseResult], settings: ModelSettings, replayed: bool
) -> ModelSummary:
    alone = [result.engine_alone or result for result in results]
    traces = [result.reasoning for result in results if result.reasoning]
    costs = [result.cost_usd for result in results if result.cost_usd] or [0.0]
    return ModelSummary(
        cheap=settings.name_of("cheap"),
        strong=settings.name_of("strong"),
        replayed=replayed,
        engine_alone=summarise(alone),
        comparison=compare(alone, results),
        run=sum(result.engine_alone is not None for result in results),
        answered=sum(any(step.output_tokens for step in trace.steps) for trace in traces),
        helped=sum(trace.helped for trace in traces),
        own_view_right=sum(map(_lead_was_right, results)),
        setbacks=dict(Counter(trace.note for trace in traces if trace.note).most_common()),
        median_cost_usd=median(costs),
        max_cost_usd=max(costs),
    )
