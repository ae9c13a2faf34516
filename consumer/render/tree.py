"""Nested lines, drawn as `tree` draws folders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from consumer.text import printable


@dataclass(slots=True)
class Branch:
    label: str
    children: list["Branch"] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        """Without recursion: a trace can be as deep as it is large."""
        pending = [(self, "", "")]
        while pending:
            branch, lead, indent = pending.pop()
            yield lead + printable(branch.label)
            for place, child in enumerate(reversed(branch.children)):
                joint, rail = ("├─ ", "│  ") if place else ("└─ ", "   ")
                pending.append((child, indent + joint, indent + rail))


def forest(trees: Sequence[Branch]) -> str:
    return "\n\n".join("\n".join(tree.lines()) for tree in trees) + "\n"


def noted(label: str, notes: Sequence[str]) -> str:
    return f"{label}  [{', '.join(notes)}]" if notes else label
