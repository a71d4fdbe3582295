"""Tells victims from causes. A caller that only waits on a sick callee is a victim."""

from collections import defaultdict
from functools import cache

from incidents.services.service_map import STORES
from investigations.engine.clue import SYMPTOMS, Clue, Sign
from investigations.engine.detect.examination import Examination
from investigations.engine.rank.troubles import Troubles
from investigations.engine.weights import BLAME, CLUES, LINKS

MOST_GUESSES = 40  # services among which a missing call graph is guessed


class Blame:
    def __init__(self, exam: Examination, troubles: Troubles, stands_alone: bool = False) -> None:
        """`stands_alone`: the alert is of no harm, so only what is linked can bear on it."""
        self._stands_alone = stands_alone
        self._rests_on = cache(exam.graph.rests_on)
        self._subject = exam.service
        self._is_below_most_alerts = cache(exam.is_below_most_alerts)
        self._graph = exam.graph
        self._cleared = exam.cleared
        self._troubles = troubles
        # Near the top of a large fleet, a service rests on every outage that there is.
        self._calm = calm = exam.calm
        self._past_the_calm = exam.graph.likeliest_paths(
            exam.service or "", lambda caller, _: LINKS.past_healthy if caller in calm else 1.0
        )
        self._excuses = cache(self._find_excuses)
        self._reach = cache(self._find_reach)
        self._victims = cache(self._count_victims)
        self._guess = cache(self._make_guess)

    def share(self, clue: Clue) -> float:
        """0 to 1: how much of the clue counts against its own service."""
        service, sign = clue.service, clue.sign
        if sign is Sign.RISK:
            if clue.stated:
                return 1.0 if self._stands_alone else BLAME.beside_harm
            return BLAME.beside_harm if service == self._subject else 0.0
        if self._stands_alone and sign in SYMPTOMS:
            return LINKS.unlikely
        starts_here = clue.starts_here or self._troubles.starts_here(service, sign) > CLUES.evident
        excuse = 0.0 if starts_here else self._excuse(service, sign) * BLAME.excused
        share = (1.0 if clue.stated else self._relevance(service, sign)) * (1 - excuse)
        if sign in SYMPTOMS and self._graph.kind(service) in ("proxy", "probe"):
            share *= BLAME.passed_on
        if sign in SYMPTOMS:
            share *= self._breadth(service, sign)
            if service == self._subject and not clue.starts_here:
                share *= BLAME.expected
            if clue.outbound and self._troubles.measures(service, sign):
                share *= max(BLAME.harmless_calls, self._troubles.served(service, sign))
        is_anothers_queue = service != self._subject and self._graph.may_be_a_store(service)
        if sign is Sign.BACKLOG and is_anothers_queue and self._graph.kind(self._subject) != "job":
            # Work that waits in a queue seldom hurts those who put it there.
            share *= BLAME.not_as_expected
        if sign is Sign.STRAIN:
            share *= self._hurts(service)
        of_host = clue.signal and clue.signal.shared
        if of_host and service != self._subject and service not in self._graph.nodes:
            share *= BLAME.of_its_host
        return share

    def _hurts(self, service: str) -> float:
        """The chance that a service's strain does any harm."""
        troubles, subject = self._troubles, self._subject
        own_harm = max(troubles.strength(service, sign) for sign in (*SYMPTOMS, Sign.DELAY))
        if own_harm >= CLUES.faint:
            return 1.0
        harm = max(troubles.served(subject, sign) for sign in SYMPTOMS) if subject else 0.0
        is_a_bystander = harm > CLUES.telling and not self._graph.knows(service)
        is_unfelt = is_a_bystander or troubles.measures(service, Sign.SLOW)
        return BLAME.unfelt_strain if is_unfelt else 1.0

    def _relevance(self, service: str, sign: Sign) -> float:
        """How surely such trouble in this service would be felt where the alert is."""
        subject, graph = self._subject, self._graph
        if subject is None or service == subject:
            return 1.0
        is_linked = service in self._rests_on(subject)
        if not is_linked and graph.knows(service) and self._is_below_most_alerts(service):
            return LINKS.likely
        if self._stands_alone:
            return LINKS.unusual if is_linked else LINKS.unlikely
        if graph.kind(service) == "host" and is_linked and service not in graph.nodes:
            return LINKS.likely if sign is Sign.FAULT else LINKS.unconnected
        if not is_linked and (guess := self._guess(subject, service)) is not None:
            return guess * self._as_expected(subject, service)
        if not (graph.knows(subject) and graph.knows(service)):
            if is_linked and sign not in SYMPTOMS:
                return 1.0
            if sign not in SYMPTOMS:
                return LINKS.likely if graph.knows(subject) else 1.0
            # Whatever serves the alerting service's requests is usually in its call graph.
            link = self._link(subject, service, sign)
            return link * LINKS.past_healthy if graph.knows(subject) else link
        if sign in SYMPTOMS:
            return max(self._reach(sign).get(service, 0.0), LINKS.unconnected * LINKS.past_healthy)
        return max(self._past_the_calm.get(service, 0.0), LINKS.unconnected)

    def _as_expected(self, user: str, used: str) -> float:
        """What is down makes its users fail. One that is only slow may be doing without it, which
        is less likely if another app does fail."""
        troubles = self._troubles
        is_only_slow = (
            troubles.served(user, Sign.SLOW) > CLUES.evident and user not in troubles.failing
        )
        if not (is_only_slow and troubles.refuses(used)):
            return 1.0
        has_other_victims = any(
            self._graph.kind(it) == "service" for it in troubles.failing - {used}
        )
        return BLAME.not_as_expected**2 if has_other_victims else BLAME.not_as_expected

    def _make_guess(self, service: str, other: str) -> float | None:
        """What has no file shows its kind by its trouble: a backlog makes it a queue, and mere
        symptoms an app."""
        strength = self._troubles.strength
        if service not in self._graph.opaque or strength(service, Sign.FAULT) > CLUES.telling:
            return self._graph.guess(service, other)
        if strength(service, Sign.BACKLOG) > CLUES.telling:
            return self._graph.guess(service, other, "queue")
        is_broken = strength(other, Sign.FAULT) > CLUES.telling
        return self._graph.guess(service, other, "service" if is_broken else None)

    def _excuse(self, service: str, sign: Sign) -> float:
        """How much of this trouble comes from something that the service depends on."""
        excuse = max(self._excuses(service, sign).values(), default=0.0)
        if sign in SYMPTOMS:
            # Its own calls suffer, so the cause lies beyond it, or on the way there.
            beyond = self._troubles.outbound(service, sign) * BLAME.by_own_calls
            excuse = 1 - (1 - excuse) * (1 - beyond)
        return excuse

    def _breadth(self, service: str, sign: Sign) -> float:
        """Of two services with like symptoms, the one that explains more victims is likelier."""
        victims = self._victims(sign)
        return float(
            ((1 + victims.get(service, 0)) / (1 + max(victims.values(), default=0)))
            ** BLAME.victims_power
        )

    def _count_victims(self, sign: Sign) -> dict[str, float]:
        victims: dict[str, float] = defaultdict(float)
        for service in self._troubles.services:
            for cause, excuse in self._excuses(service, sign).items():
                if self._graph.kind(cause) != "proxy":  # its victims are another's
                    victims[cause] += excuse * self._troubles.served(service, sign)
        return victims

    def _find_excuses(self, service: str, sign: Sign) -> dict[str, float]:
        troubles = self._troubles
        if not troubles.strength(service, sign) or sign in (Sign.DELAY, Sign.STRAIN, Sign.HINT):
            return {}
        if sign is Sign.FAULT:
            others = (it for it in troubles.services if it != service and it not in self._cleared)
            return {
                other: troubles.strength(other, sign) * self._would_break(other, service)
                for other in others
                if troubles.strength(other, sign)
            }
        return {
            callee: chance * self._accounts_for(service, callee, sign)
            for callee, chance in self._dependencies(service, sign).items()
            if callee not in self._cleared
        }

    def _would_break(self, other: str, service: str) -> float:
        """How far a fault in the other would show as one in the service, as by its health check."""
        graph = self._graph
        if other in graph.nodes:
            return float(other in graph.callees(service))
        kind, is_linked = graph.kind(other), other in self._rests_on(service)
        if kind == "host":
            return is_linked * (1.0 if self._troubles.is_down(other) else LINKS.broken_by_its_host)
        # A failed scrape alone doesn't show that something unknown is a store that broke.
        is_a_store = kind in STORES or (other in graph.opaque and self._troubles.has_a_mode(other))
        if is_linked:
            return float(is_a_store or graph.kind(service) in ("exporter", "proxy"))
        is_an_app = graph.kind(service) in ("service", "job", "proxy")
        if service in graph.opaque and self._troubles.has_a_mode(service):
            is_an_app = kind in STORES
        return LINKS.broken_by_a_guess if is_a_store and is_an_app else 0.0

    def _accounts_for(self, caller: str, callee: str, sign: Sign) -> float:
        troubles = self._troubles
        broken, delay = (troubles.strength(callee, own) for own in (Sign.FAULT, Sign.DELAY))
        slow = max(delay, troubles.served(callee, Sign.SLOW))
        reasons = [broken]
        if sign is Sign.SLOW:
            reasons += [delay, troubles.cover(caller, callee, sign)]
        elif sign is Sign.FAILING:
            # Waiting ends in time-outs, but then the caller is slow as well.
            waits = (
                troubles.strength(caller, Sign.SLOW) if troubles.measures(caller, Sign.SLOW) else 1
            )
            if troubles.began_after((callee, Sign.SLOW), (caller, sign)):
                slow = delay
            reasons += [
                slow * min(1.0, BLAME.by_time_outs + waits),
                troubles.cover(caller, callee, sign),
            ]
        else:
            is_a_queue = self._graph.may_be_a_store(caller)  # whose consumers may be failing
            reasons += [slow, is_a_queue * troubles.served(callee, Sign.FAILING)]
        return max(reasons)

    def _dependencies(self, service: str, sign: Sign) -> dict[str, float]:
        """Each with the chance that its trouble would reach the service."""
        shown_as = Sign.SLOW if sign is Sign.BACKLOG else sign

        def passes_on(caller: str, _callee: str) -> float:
            if caller == service:
                return 1.0
            if not (self._troubles.measures(caller, shown_as) or caller in self._calm):
                return LINKS.past_unmeasured
            shown = self._troubles.strength(caller, shown_as)
            return LINKS.past_healthy + (1 - LINKS.past_healthy) * shown

        chances = self._graph.likeliest_paths(service, passes_on)
        for other in self._troubles.services[:MOST_GUESSES]:
            mapped = self._graph.knows(service) and self._graph.knows(other)
            if other == service:
                continue
            if self._graph.kind(other) == "host" and other in self._rests_on(service):
                chances.setdefault(other, LINKS.likely)
            elif (guess := self._guess(service, other)) is not None:
                chances.setdefault(other, guess)
            elif not mapped and service not in self._rests_on(other):
                chances.setdefault(other, LINKS.likely * self._seems_below(other, service, sign))
        return chances

    def _seems_below(self, other: str, service: str, sign: Sign) -> float:
        """With no call graph to say so, the chance that `other` lies nearer to the cause."""
        if other == self._subject:
            return 0.0
        if service == self._subject or sign is Sign.BACKLOG:
            return 1.0
        lead = self._troubles.own(other) - self._troubles.own(service)
        starker = self._troubles.starker(other, service, sign)
        return starker + lead * (1 - starker if lead > 0 else starker)

    def _find_reach(self, sign: Sign) -> dict[str, float]:
        return self._graph.likeliest_paths(
            self._subject or "", lambda caller, callee: self._link(caller, callee, sign)
        )

    def _link(self, caller: str, callee: str, sign: Sign) -> float:
        """The chance that the callee's symptom is what the caller feels."""
        troubles = self._troubles
        if not troubles.measures(caller, sign):
            return LINKS.past_unmeasured
        felt = min(1.0, LINKS.felt * troubles.strength(caller, sign))
        if troubles.measures(callee, sign):
            felt *= troubles.cover(caller, callee, sign)
        return LINKS.past_healthy + (1 - LINKS.past_healthy) * felt
