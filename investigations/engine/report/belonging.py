"""Which of the services that suffer are part of this incident. Other outages may be open too."""

from collections.abc import Callable, Iterable

from investigations.engine.clue import Sign
from investigations.engine.collect.fleet_map import outward
from investigations.engine.detect.examination import Examination
from investigations.engine.weights import CLUES


class Belonging:
    """What alerts here, the suspect, and what is linked to them with nothing well in between."""

    def __init__(self, exam: Examination, suspect: str | None) -> None:
        self._exam, graph = exam, exam.graph
        self._troubled = {
            clue.service
            for clue in exam.clues
            if clue.sign is not Sign.HINT and clue.strength >= CLUES.faint
        }
        heads = list(filter(None, (suspect, exam.service)))
        own = [*heads, *exam.alerting]
        below = self._along(own, graph.callees) - graph.nodes - exam.alerting_elsewhere
        self._joined = below | self._along(own if suspect else {*own, *below}, graph.callers)
        # Few services seldom have two outages at once, so there the map must know both ends.
        self._is_placed = bool(heads) and (any if exam.is_large else all)(map(graph.knows, heads))

    def __contains__(self, service: str) -> bool:
        if service in self._joined:
            return True
        is_mapped_apart = self._is_placed and self._exam.graph.knows(service)
        return not (is_mapped_apart or service in self._exam.alerting_elsewhere)

    def could_matter(self, service: str) -> bool:
        """Whether a change to it is worth a look. A large fleet always has some."""
        exam = self._exam
        if not exam.is_large or service in self:
            return True
        is_anothers = service in exam.alerting_elsewhere or service in self._troubled
        return not is_anothers and service in exam.graph.rests_on(exam.service or "")

    def _along(self, starts: Iterable[str], links: Callable[[str], list[str]]) -> set[str]:
        return set(outward(starts, lambda name: filter(self._passes_on, links(name))))

    def _passes_on(self, service: str) -> bool:
        is_seen = service in self._exam.vitals or service in self._exam.calm
        return service in self._troubled or not is_seen
