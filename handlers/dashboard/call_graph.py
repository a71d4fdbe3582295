"""The calls around an incident, laid out with callers above those that they call."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

MOST_NODES = 15
_IN_A_ROW = 3  # what a phone has room for
_ROW_PIXELS = 76


@dataclass(frozen=True)
class Node:
    name: str
    role: str
    x: float  # percent
    y: int  # pixels


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    edges: list[tuple[Node, Node]]
    left_out: int

    @property
    def height(self) -> int:
        return self.nodes[-1].y + 24


def around(
    calls: Iterable[tuple[str, str]], suspect: str | None, victims: Sequence[str]
) -> Graph | None:
    core = list(filter(None, (suspect, *victims)))
    edges = sorted({(caller, callee) for caller, callee in calls if caller != callee})
    beside = (name for edge in edges if set(edge) & set(core) for name in edge)
    near = list(dict.fromkeys((*core, *beside)))
    shown = near[:MOST_NODES]
    if not (edges := [edge for edge in edges if set(edge) <= set(shown)]):
        return None
    depth, nodes, row = _depths(shown, edges), {}, 0
    for _, group in groupby(sorted(shown, key=lambda name: (depth[name], name)), depth.get):
        level = list(group)
        for first in range(0, len(level), _IN_A_ROW):
            names = level[first : first + _IN_A_ROW]
            for place, name in enumerate(names):
                role = "suspect" if name == suspect else "victim" if name in victims else "other"
                x = round((place + 0.5) / len(names) * 100, 1)
                nodes[name] = Node(name, role, x, 24 + row * _ROW_PIXELS)
            row += 1
    return Graph(
        list(nodes.values()), [(nodes[a], nodes[b]) for a, b in edges], len(near) - len(shown)
    )


def _depths(names: Collection[str], edges: Sequence[tuple[str, str]]) -> dict[str, int]:
    depth: dict[str, int] = {}
    while left := [name for name in names if name not in depth]:
        free = [name for name in left if not any(b == name and a in left for a, b in edges)]
        depth |= dict.fromkeys(free or left[:1], len(depth))  # a cycle has none that is free
    return depth
