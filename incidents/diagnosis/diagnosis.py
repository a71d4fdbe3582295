"""What one wave of investigation concludes. All text is plain, and holds no clock times."""

from typing import Literal, Self

from pydantic import Field, model_validator

from incidents.alerts.alert import Severity
from incidents.diagnosis.evidence import Chart, Evidence
from incidents.diagnosis.reasoning import Reasoning
from incidents.diagnosis.suspect_code import Blame
from incidents.services.changes import Change
from incidents.services.service_map import ComponentKind
from incidents.values.record import Moment, Record

EASING = "easing"  # the check that finds a fault to have paused or ended

Role = Literal["cause", "change", "symptom", "ruled_out", "context"]
Trouble = Literal[
    "change",  # a deploy, a flag or a setting, whatever it broke
    "cpu",
    "memory",
    "leak",  # of memory
    "crash",  # it restarts, or can't start
    "disk",
    "saturation",  # a pool or a queue
    "traffic",  # far more than usual
    "errors",
    "latency",
    "network",
    "down",
    "other",
]


class Discount(Record):
    """Why a finding no longer counts."""

    reason: str
    evidence: tuple[str, ...] = Field(min_length=1)  # ids of the Evidence that contradicts it


class Measured(Record):
    """What a model's finding rests on, in evidence that shows much else."""

    signal: str | None = None
    phrase: str | None = None  # that finds its log lines
    rising: bool | None = None


class SkillUse(Record):
    name: str
    unaided: str | None = None  # whom the engine names without any skill's checks


class Blocker(Record):
    """A database session that others wait for."""

    id: int
    mark: str  # tells it and its transaction from any other that gets the same id


class Finding(Record):
    key: str  # the same in every wave that finds the same thing
    check: str
    service: str | None
    role: Role
    claim: str  # one short sentence: "payments errors rose from 0.4% to 9%"
    at: Moment | None = None  # shown after the claim, in each reader's time zone
    strength: float = 0.0  # 0 to 1
    evidence: tuple[str, ...] = Field(min_length=1)  # ids of Evidence
    trouble: Trouble = "other"
    fix: str | None = None  # the action that a user's own check names
    blocker: Blocker | None = None
    by_model: bool = False
    measured: Measured | None = None
    discounted: Discount | None = None
    blame: Blame | None = None


class Suspect(Record):
    service: str
    score: float


class Hypothesis(Record):
    service: str
    cause: str  # follows "Likely cause:", as in "payments v812" or "payments is out of CPU"
    findings: tuple[str, ...] = Field(min_length=1)  # keys, the most telling first
    next_check: str
    onset: Moment | None = None
    change: Change | None = None
    trouble: Trouble = "other"
    pod: str | None = None  # the one pod of several that shows the trouble
    kind: ComponentKind = "service"
    mode: str | None = None  # how it fails: "out of connections"
    remedy: str | None = None  # what usually mends that, as advice for a person
    avoid: str | None = None
    mechanism: str | None = None
    # Only a model gives these.
    blast_radius: str | None = None
    severity: Severity | None = None  # its opinion, which decides nothing
    mitigation: str | None = None  # advice for a person, never an action

    @property
    def around_the_findings(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The mechanism, as what is said before them and what after. A known failure's findings
        quote the error itself, which a model's words must not push off the first screen."""
        said = (self.mechanism,) if self.mechanism else ()
        return ((), said) if self.mode and not self.change else (said, ())


class OtherView(Record):
    """Where a deliberation ended in disagreement, the side that the hypothesis is not."""

    service: str | None
    words: str  # "The model suspects db: db CPU rose from 20% to 98%"
    check: str | None = None  # what would settle it


class Gap(Record):
    """A source that gave no answer, or only part of one."""

    source: str
    reason: str  # follows the source's name: "did not answer within 3 s"
    slow: bool = False  # waiting longer may help
    early: bool = False  # too soon to tell anyone: only a lead waits, and the next wave asks again


class Diagnosis(Record):
    as_of: Moment
    suspects: tuple[Suspect, ...] = ()  # likeliest first
    confidence: float = 0.0  # that the first suspect is the cause
    hypothesis: Hypothesis | None = None  # None: no cause found
    other_view: OtherView | None = None
    engine_confidence: float | None = None  # where a model has had a say in `confidence`
    impact: str | None = None  # "9% of requests failing"
    impact_on: str | None = None  # the service where that was measured, if it is known
    # The alerting service's harm, where a metric shows that it rose. None is unknown, not zero.
    failing_share: float | None = None  # of its requests, 0 to 1
    latency_multiple: float | None = None  # of its usual latency
    affected: tuple[str, ...] = ()  # services that show symptoms
    dependents: tuple[str, ...] = ()  # services that rely on the suspect, the nearest first
    findings: tuple[Finding, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    gaps: tuple[Gap, ...] = ()
    chart: Chart | None = None  # the one graph for the card
    reasoning: Reasoning | None = None  # None: no model was asked
    skills: tuple[SkillUse, ...] = ()

    @property
    def support(self) -> list[Finding]:
        """The findings that the hypothesis cites, the most telling first."""
        by_key = {finding.key: finding for finding in self.findings}
        return [by_key[key] for key in self.hypothesis.findings] if self.hypothesis else []

    @property
    def has_eased(self) -> bool:
        return any(finding.check == EASING for finding in self.findings)

    @property
    def services(self) -> set[str]:
        """The suspect, and those with symptoms."""
        return {*self.affected, *([self.hypothesis.service] if self.hypothesis else ())}

    @property
    def unaided_confidence(self) -> float:
        """With nothing added by a model."""
        engines = self.confidence if self.engine_confidence is None else self.engine_confidence
        return min(self.confidence, engines)

    @property
    def told_gaps(self) -> list[Gap]:
        return [gap for gap in self.gaps if not gap.early]

    @model_validator(mode="after")
    def _citations_hold(self) -> Self:
        stored = {evidence.id for evidence in self.evidence}
        for finding in self.findings:
            against = finding.discounted.evidence if finding.discounted else ()
            if not stored.issuperset((*finding.evidence, *against)):
                raise ValueError(f"finding {finding.key} cites evidence that is not stored")
        keys = {finding.key for finding in self.findings if not finding.discounted}
        if self.hypothesis and not keys.issuperset(self.hypothesis.findings):
            raise ValueError("the hypothesis cites a finding that is missing or discounted")
        return self
