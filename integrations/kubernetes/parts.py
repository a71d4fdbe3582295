"""What all kinds of Kubernetes object have in common. A field that is not named is dropped."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from incidents.values.record import Moment

_QUANTITY = re.compile(r"([+-]?\d*\.?\d+(?:[eE][+-]?\d+)?)([A-Za-z]*)")
_SCALES = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0, "k": 1e3}
_SCALES |= {letter: 1000.0**power for power, letter in enumerate("MGTPE", 2)}
_SCALES |= {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTPE", 1)}


def quantity(text: str) -> float:
    """In bytes, cores or pieces: "128Mi", "500m", "10"."""
    match = _QUANTITY.fullmatch(text)
    return float(match[1]) * _SCALES.get(match[2], 1.0) if match else 0.0


def labelled(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in labels.items())


class Part(BaseModel):
    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, defer_build=True, coerce_numbers_to_str=True
    )


class Reference(Part):
    kind: str = ""
    name: str = ""
    namespace: str | None = None
    uid: str = ""
    field_path: str = ""
    optional: bool = False
    key: str = ""


class Write(Part):
    """An entry of managedFields: when one client last changed the object, and which fields."""

    time: Moment | None = None
    manager: str = ""
    subresource: str = ""
    fields_v1: dict[str, Any] = {}


class Metadata(Part):
    name: str
    namespace: str | None = None
    uid: str = ""
    generation: int = 0
    creation_timestamp: Moment
    deletion_timestamp: Moment | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    owner_references: tuple[Reference, ...] = ()


class AnnotatedMetadata(Metadata):
    annotations: dict[str, str] = {}
    managed_fields: tuple[Write, ...] = ()

    def written(self, field: str | None = None) -> datetime:
        """The last write to anything but its status, or to that field of its spec."""
        times = (
            write.time
            for write in self.managed_fields
            if write.time and write.subresource != "status"
            if field is None or f"f:{field}" in write.fields_v1.get("f:spec", ())
        )
        return max(times, default=self.creation_timestamp)


class Condition(Part):
    type: str
    status: str
    reason: str = ""
    message: str = ""
    last_transition_time: Moment | None = None


class Conditions(Part):
    conditions: tuple[Condition, ...] = ()

    def condition(self, kind: str) -> Condition | None:
        return next((each for each in self.conditions if each.type == kind), None)

    def holds(self, kind: str, status: str = "True") -> Condition | None:
        found = self.condition(kind)
        return found if found and found.status == status else None


class Requirement(Part):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        if self.operator in ("Gt", "Lt"):
            ours, theirs = quantity(value or ""), quantity("".join(self.values))
            return value is not None and (ours > theirs if self.operator == "Gt" else ours < theirs)
        found = value is not None if "Exist" in self.operator else value in self.values
        return found == (self.operator in ("In", "Exists"))

    def __str__(self) -> str:
        return f"{self.key} {self.operator} {'/'.join(self.values)}".strip().replace(" In ", "=")


class LabelSelector(Part):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        is_equal = self.match_labels.items() <= labels.items()
        return is_equal and all(each.matches(labels) for each in self.match_expressions)

    def __str__(self) -> str:
        terms = (labelled(self.match_labels), *map(str, self.match_expressions))
        return ",".join(filter(None, terms))


T = TypeVar("T", bound=Part)


class Paging(Part):
    token: str = Field(default="", alias="continue")
    resource_version: str = ""


class ObjectList(Part, Generic[T]):
    metadata: Paging = Paging()
    items: list[T] | None
