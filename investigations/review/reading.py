"""One step as it is read from a message, before it is given a time and a source."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from incidents.labels import Mitigation
from incidents.trajectories import StepKind

_NAME = re.compile(r"\w[\w.-]*\w|\w")


@dataclass(frozen=True)
class Reading:
    kind: StepKind
    service: str | None = None
    tool: str | None = None
    mitigation: Mitigation | None = None

    @classmethod
    def of_action(
        cls, action: str, target: str | None, version: str | None = None, tool: str | None = None
    ) -> "Reading":
        return cls(
            "action", target, tool, Mitigation(action=action, target=target, version=version)
        )


def services_in(text: str, services: Collection[str]) -> list[str]:
    """In the text's order. A pod's name stands for its service."""
    known = {name.casefold(): name for name in services}
    found = []
    for word in _NAME.findall(text.casefold()):
        parts = word.split("-")
        is_a_pod = any(character.isdigit() for character in "".join(parts[1:]))
        stems = ["-".join(parts[:size]) for size in range(len(parts), 0, -1)]
        found += [known[stem] for stem in stems[: None if is_a_pod else 1] if stem in known][:1]
    return list(dict.fromkeys(found))


def service_in(text: str, services: Collection[str]) -> str | None:
    return next(iter(services_in(text, services)), None)
