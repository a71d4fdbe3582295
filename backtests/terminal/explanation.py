"""One replay, as a person reads it in a terminal."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from backtests.terminal.text import plain
from incidents.diagnosis.diagnosis import Diagnosis, Finding, Hypothesis, Role
from incidents.diagnosis.reasoning import Reasoning, ReasoningStep
from investigations.inquiry import Inquiry
from messages.markup import wording
from response.assess import Outcome

_HEADINGS: dict[Role, str] = {
    "cause": "Other leads",
    "change": "Changes",
    "symptom": "Symptoms",
    "ruled_out": "Ruled out",
    "context": "Context",
}
_SUSPECTS_SHOWN = 5


class Explanation:
    def __init__(self, out: Console, inquiry: Inquiry, outcome: Outcome, zone: tzinfo) -> None:
        self._out, self._inquiry, self._zone = out, inquiry, zone
        self._diagnosis, self._assessment = outcome.diagnosis, outcome.assessment
        self._cited: dict[str, int] = {}  # evidence is numbered as it is first cited

    def print(self, in_full: bool) -> None:
        diagnosis = self._diagnosis
        self._print_verdict()
        self._print_findings(diagnosis.support, in_full)
        if diagnosis.hypothesis:
            self._print_advice(diagnosis.hypothesis)
        self._print_decision()
        for gap in diagnosis.gaps:
            self._out.print(plain(f"Not seen: {gap.source} {gap.reason}", "yellow"))
        if view := diagnosis.other_view:
            self._out.print(
                plain(f"Another view: {view.words}. {view.check or ''}".strip(), "yellow")
            )
        if diagnosis.reasoning:
            self._print_model_line(diagnosis.reasoning)
        if in_full:
            self._print_suspects()
            self._print_other_findings()
            if diagnosis.reasoning:
                self._print_steps(diagnosis.reasoning.steps)
            self._print_evidence()
        elif diagnosis.suspects:
            names = ", ".join(suspect.service for suspect in diagnosis.suspects[:_SUSPECTS_SHOWN])
            self._out.print(plain(f"Suspects: {names}"))

    def _print_verdict(self) -> None:
        inquiry, diagnosis = self._inquiry, self._diagnosis
        problem = wording.problem(inquiry.service, inquiry.alerts[0].title, diagnosis)
        self._out.print(plain(f"{self._assessment.severity} {problem}", "bold"))
        moment = diagnosis.as_of.astimezone(self._zone)
        self._out.print(plain(f"As known at {moment:%Y-%m-%d %H:%M:%S %Z}{self._onset()}", "dim"))
        sureness = f" (confidence {diagnosis.confidence:.0%})" if diagnosis.hypothesis else ""
        self._heading(wording.cause(diagnosis) + sureness)

    def _onset(self) -> str:
        hypothesis = self._diagnosis.hypothesis
        return f"; began {self._clock(hypothesis.onset)}" if hypothesis and hypothesis.onset else ""

    def _print_findings(self, findings: Sequence[Finding], cite: bool) -> None:
        rows = Table.grid(padding=(0, 1))
        rows.add_column()
        rows.add_column(overflow="fold")
        for finding in findings:
            line = plain(finding.claim + (f" at {self._clock(finding.at)}" if finding.at else ""))
            if cite:
                line.append(self._citation(finding.evidence), "dim")
            if finding.discounted:
                line.append(plain(f" Discounted: {finding.discounted.reason}", "yellow"))
                line.append(self._citation(finding.discounted.evidence), "dim")
            rows.add_row("  •", line)
        self._print_rows(rows)

    def _citation(self, ids: Sequence[str]) -> str:
        stored = {evidence.id for evidence in self._diagnosis.evidence}
        numbers = [self._cited.setdefault(id, len(self._cited) + 1) for id in ids if id in stored]
        return f" [{', '.join(map(str, numbers))}]" if numbers else ""

    def _print_advice(self, hypothesis: Hypothesis) -> None:
        for label, text in (
            ("How", hypothesis.mechanism),
            ("Reach", hypothesis.blast_radius),
            ("Next", hypothesis.next_check),
            ("Mitigation", hypothesis.mitigation),
        ):
            if text:
                self._out.print(plain(f"{label}: {text}"))

    def _print_decision(self) -> None:
        decision, handoff = self._assessment.decision, self._assessment.escalation
        self._out.print(plain(f"Decision: {decision}. {handoff.reason}"))
        if handoff.needed and handoff.to_try:
            self._out.print(plain(f"Try: {', or '.join(handoff.to_try)}"))
        for warning in handoff.not_to_do:
            self._out.print(plain(warning, "yellow"))

    def _print_model_line(self, reasoning: Reasoning) -> None:
        who = "With the model" if reasoning.helped else "The engine's answer alone"
        note = f": {reasoning.note}" if reasoning.note else ""
        line = f"{who}{note}. Model cost: ${reasoning.cost_usd:.3f}."
        self._out.print(plain(line, "yellow" if note else "dim"))

    def _print_steps(self, steps: Sequence[ReasoningStep]) -> None:
        if steps:
            self._heading("What the model did")
        for step in steps:
            tokens = f"{step.input_tokens:,} tokens in, {step.output_tokens:,} out"
            cost = f" {step.model}, {tokens}, ${step.cost_usd:.4f}, {step.seconds:.1f} s"
            self._out.print(
                plain(f"  {step.agent}").append(plain(cost if step.model else "", "dim"))
            )
            read = self._citation(step.evidence)
            lines = (
                step.summary,
                read and f"Read{read}",
                f"Considered: {'; '.join(step.considered)}" if step.considered else "",
                "" if step.confidence is None else f"Confidence: {step.confidence:.0%}",
                *(f"Sent back: {claim}" for claim in step.sent_back),
                *(f"Dropped: {claim}" for claim in step.dropped),
            )
            for line in filter(None, lines):
                self._print_rows(Padding(plain(line), (0, 0, 0, 4), expand=False))

    def _print_suspects(self) -> None:
        if suspects := self._diagnosis.suspects:
            self._heading("Suspects, with their weight beside the first")
        top = max((suspect.score for suspect in suspects), default=0) or 1
        for place, suspect in enumerate(suspects[:_SUSPECTS_SHOWN], 1):
            bar = "█" * round(10 * max(suspect.score, 0) / top) or "▏"
            self._out.print(plain(f"  {place}. {bar:<10} {suspect.service}"))

    def _print_other_findings(self) -> None:
        for role, heading in _HEADINGS.items():
            if findings := _others(self._diagnosis, role):
                self._heading(heading)
                self._print_findings(findings, cite=True)

    def _print_evidence(self) -> None:
        if self._cited:
            self._heading("Evidence")
        stored = {evidence.id: evidence for evidence in self._diagnosis.evidence}
        claims = {finding.claim for finding in self._diagnosis.findings}
        for key, number in self._cited.items():
            evidence, label = stored[key], f"  [{number}] "
            window = f"{self._clock(evidence.window.start)} to {self._clock(evidence.window.end)}"
            note = ", partial" if evidence.partial else ""
            self._out.print(plain(f"{label}{evidence.source}, {window}{note}", "dim"))
            if evidence.summary not in claims:
                self._print_rows(Padding(plain(evidence.summary), (0, 0, 0, 6), expand=False))
            # Left for the terminal to wrap, so that a query or a link can be copied whole.
            for text in filter(None, (evidence.query, evidence.link)):
                self._out.print(plain(f"      {text}", "cyan"), soft_wrap=True)

    def _print_rows(self, rows: Table | Padding) -> None:
        for segments in self._out.render_lines(rows, pad=False):
            line = Text.assemble(*((each.text, each.style or "") for each in segments))
            line.rstrip()
            self._out.print(line)

    def _heading(self, text: str) -> None:
        self._out.print()
        self._out.print(plain(text, "bold"))

    def _clock(self, moment: datetime) -> str:
        local, cut = moment.astimezone(self._zone), self._diagnosis.as_of.astimezone(self._zone)
        return f"{local:%H:%M:%S}" if local.date() == cut.date() else f"{local:%b %d %H:%M}"


def _others(diagnosis: Diagnosis, role: Role) -> list[Finding]:
    shown = {finding.key for finding in diagnosis.support}
    found = (each for each in diagnosis.findings if each.role == role and each.key not in shown)
    return sorted(found, key=lambda finding: -finding.strength)
