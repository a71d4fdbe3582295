"""One wave of investigation: survey, examine, look closer at the suspects, report."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from incidents.diagnosis.diagnosis import Diagnosis
from investigations.engine.clue import SYMPTOMS, Clue
from investigations.engine.collect.asking import Asker
from investigations.engine.collect.blind_spots import blind_spots, is_partial
from investigations.engine.collect.closer_look import CloserLook, Details, Lead, leads_of, refined
from investigations.engine.collect.deep_look import DeepLook, Depths, Wanted, deepened, wanted_by
from investigations.engine.collect.recalled import Recalled, Recollection, recalled_clues
from investigations.engine.collect.survey import Survey
from investigations.engine.collect.widening import Onward, onward_from
from investigations.engine.detect.custom_checks import CustomChecks, Result, custom_clues
from investigations.engine.detect.easing import as_it_was
from investigations.engine.detect.examination import Examination, examine
from investigations.engine.detect.plugins import run_plugins
from investigations.engine.rank.ranking import Ranking, rank
from investigations.engine.report.report import conclude
from investigations.engine.scene import Scene
from investigations.engine.weights import REPORT
from investigations.inquiry import Inquiry
from investigations.settings import EngineSettings
from investigations.skills.applying import checks_for, with_skills

ROUNDS = 5  # a small fleet needs one, or two if a source is late


class NextSteps(NamedTuple):
    leads: list[Clue]
    wanted: Wanted
    onward: Onward


async def investigate(inquiry: Inquiry, settings: EngineSettings) -> Diagnosis:
    asker = Asker(inquiry.patience)
    technologies = settings.technologies.in_use
    survey = Survey(inquiry, asker, technologies)
    custom = CustomChecks(settings.checks, inquiry, survey)
    skills = settings.skills.in_use
    skilled = CustomChecks(checks_for(skills, inquiry), inquiry, survey, optional=True)
    recalled = Recalled(inquiry, survey)
    closer = CloserLook(inquiry, survey, asker)
    deep = DeepLook(inquiry, survey, asker, technologies)
    try:
        survey.start()
        for each in (custom, skilled, recalled):
            each.start(asker)
        # A straggler may use all the patience, but must not hold up the closer look.
        await asker.wait(share=0.5)
        if survey.is_approaching:
            await asker.wait(share=0.5)
        for rounds_left in reversed(range(ROUNDS)):
            examined, is_early = survey.readings.answers, survey.is_approaching
            exam, steps = await _examine(inquiry, survey.scene())
            if rounds_left and not is_early:
                survey.widen(steps.onward)
            closer.start(steps.leads)
            deep.start(steps.wanted)
            await asker.wait()
            if survey.readings.answers == examined:
                break
        gaps = (*asker.gaps(), *custom.gaps, *exam.gaps)
    finally:
        await asker.stop()
    scene = survey.scene()
    exam = replace(
        exam,
        gaps=(*gaps, *blind_spots(scene, inquiry.sources, gaps)),
        is_partial=is_partial(scene, gaps),
    )
    answers = (custom.results(), recalled.results(), skilled.results())
    diagnosis, unaided = await inquiry.offload(
        _diagnose, exam, closer.details, deep.found, *answers
    )
    return with_skills(diagnosis, unaided, skills, inquiry)


async def _examine(inquiry: Inquiry, scene: Scene) -> tuple[Examination, NextSteps]:
    # Plug-ins get a copy, because a scene caches what is derived from it.
    (exam, steps), (clues, gaps) = await asyncio.gather(
        inquiry.offload(_first_reading, scene),
        run_plugins(replace(scene), live=inquiry.patience is not None),
    )
    return replace(exam, clues=[*exam.clues, *clues], gaps=[*exam.gaps, *gaps]), steps


def _first_reading(scene: Scene) -> tuple[Examination, NextSteps]:
    exam = examine(scene)
    ranking = rank(exam)
    if _is_quiet(ranking) and (earlier := as_it_was(scene)):
        exam, onward = replace(exam, earlier=earlier), onward_from(scene, earlier, rank(earlier))
    else:
        onward = onward_from(scene, exam, ranking)
    return exam, NextSteps(leads_of(exam, ranking), wanted_by(exam, ranking), onward)


def _is_quiet(ranking: Ranking) -> bool:
    """Nothing that is still going on would be named."""
    named = [it.clues[0].clue for it in ranking.standings[:1] if it.score >= REPORT.worth_naming]
    return all(clue.is_over and clue.sign in SYMPTOMS for clue in named)


def _diagnose(
    exam: Examination,
    details: dict[Lead, Details],
    depths: Depths,
    custom: Sequence[Result],
    recalled: Sequence[Recollection],
    skilled: Sequence[Result],
) -> tuple[Diagnosis, Diagnosis]:
    """With the skills' checks, and without."""
    exam = deepened(refined(exam, details), depths)
    clues = [*exam.clues, *custom_clues(custom, exam.service)]
    clues += recalled_clues(recalled, exam.clues, exam.service)
    more = list(custom_clues(skilled, exam.service))
    if exam.earlier and _is_quiet(rank(replace(exam, clues=[*clues, *more]))):
        eased = conclude(replace(exam.earlier, gaps=exam.gaps, is_partial=exam.is_partial))
        if eased.hypothesis and eased.confidence >= REPORT.unsure:
            eased = eased.model_copy(update={"as_of": exam.as_of})
            return eased, eased
    unaided = conclude(replace(exam, clues=clues))
    return conclude(replace(exam, clues=[*clues, *more])) if more else unaided, unaided
