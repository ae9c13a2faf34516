"""A statement's tokens while its tree is built. It notes which literals the tree depends on."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from lineage_core.model.credentials import redact
from lineage_core.model.names import bounded_name
from lineage_core.syntax.errors import Malformed, Withheld
from lineage_core.syntax.generated.SqlParser import SqlParser
from lineage_core.syntax.literals import View, as_written, unquoted, without_secrets
from lineage_core.syntax.nodes import Name
from lineage_core.syntax.places import LiteralPlace, Value, is_short
from lineage_core.syntax.runtime import Context
from lineage_core.syntax.script import STRING_SLOT
from lineage_core.syntax.shape import shape
from lineage_core.syntax.tokens import SPACES, Tokens

MAX_EXPRESSION_CHARACTERS = 500
MAX_COMMENT_CHARACTERS = 2000

_LITERALS = frozenset({SqlParser.NUMBER, SqlParser.STRING, SqlParser.BINARY_STRING})


class LiteralDependency(NamedTuple):
    """What one literal, or two together, look like through a view."""

    slots: tuple[int, ...]
    view: Callable[..., str]
    value: str


def all_hold(dependencies: Iterable[LiteralDependency], literals: Sequence[str]) -> bool:
    for slots, view, value in dependencies:
        if value != (view(literals[slots[0]]) if len(slots) == 1 else view(*map(literals.__getitem__, slots))):
            return False
    return True


def plain(name: str) -> str:
    """StarRocks removes every backquote from a name."""
    return bounded_name(name.replace("`", ""))


class Source:
    def __init__(
        self, tokens: Tokens, literals: Sequence[str], placeholders: Container[int] = (), shown: Container[Value] = ()
    ) -> None:
        # A quoted name can be a printed expression, as in `aes_decrypt(a, 'key')`.
        for index in [index for index, text in enumerate(tokens.texts) if text[0] == "`" and "(" in text]:
            name = without_secrets(tokens.texts[index][1:-1])
            tokens.replace(index, f"`{name}`", SqlParser.QUOTED_IDENTIFIER)
        self.texts = tokens.texts
        self.types = tokens.types
        self.dependencies: list[LiteralDependency] = []
        self.tables: list[Name] = []
        """Every name that may be a table's, the written one first."""
        self.comments: list[str] = []
        """Of tables and columns. The tree holds them, and the skeleton does not."""
        self.shape_start = 0
        self.has_unnamed_columns = False
        self._placeholders = placeholders
        self._tokens = tokens
        self._literals = literals
        self._masked = tokens.spaced.copy()
        self._shown = shown
        self._places: dict[int, int] = {}
        self._indexes: list[int] = []
        self._operands: dict[int, bool] = {}
        """By index, whether a formula holds it."""
        self.shows_all = False
        """Set while a generated column is read, since no run will tell that its literals are constants."""
        self._in_formulas: dict[int, str] = {}
        self._slots: dict[int, int] = {}
        self._kept: dict[int, str] = {}
        self._blanks: list[range] = []
        for index in [index for index, kind in enumerate(self.types) if kind in _LITERALS]:
            if self.texts[index][-1] <= STRING_SLOT:
                self._slots[index] = len(self._slots)
            self._masked[index] = self._respelled(index, "?")

    def literal(self, index: int, view: View = as_written, *, shown: bool = False) -> str | None:
        """Read a literal through a view, and make the tree depend on the result. None where the log withholds it.

        A literal that is only a name or a position can be `shown` to users, which puts it in the shape.
        """
        if self.types[index] not in _LITERALS:
            return None
        slot = self._slots.get(index)
        value = view(self.texts[index] if slot is None else self._literals[slot])
        if slot is not None:
            self.dependencies.append(LiteralDependency((slot,), view, value))
        if view is as_written or index not in self._kept:
            self._kept[index] = self.texts[index][:-1] + value if slot is not None else value
        if shown:
            self._masked[index] = self._respelled(index, value)
        return value

    def compared(
        self, left: int, right: int, view: Callable[[str, str], str], samples: Mapping[str, tuple[str, str]]
    ) -> str:
        """Compare two literals through a view. The skeleton gets the result's `samples`, and neither value."""
        slots = [self._slots[index] for index in (left, right) if index in self._slots]
        result = view(
            *(self._literals[self._slots[at]] if at in self._slots else self.texts[at] for at in (left, right))
        )
        if len(slots) == 2:
            self.dependencies.append(LiteralDependency(tuple(slots), view, result))
        else:
            self.dependencies += [LiteralDependency((slot,), as_written, self._literals[slot]) for slot in slots]
        self._kept[left], self._kept[right] = samples[result]
        return result

    def slot(self, index: int) -> int | None:
        return self._slots.get(index)

    def place(self, index: int) -> int:
        """Give a place to a literal of an expression. A skeleton's literals get the same places as the original's."""
        if index not in self._places:
            self._places[index] = len(self._indexes)
            self._indexes.append(index)
        return self._places[index]

    def operand(self, place: int) -> None:
        """Note that the number in this place is an operand of arithmetic, and show it if it is a constant."""
        index = self._indexes[place]
        self._operands[index] = False
        if self.shows_all and (number := self.literal(index)) and is_short(number):
            self._in_formulas[index] = self._respelled(index, number)
        elif self._value(index) in self._shown:
            self._in_formulas[index] = self._respelled(index, self.literal(index) or "?")

    def places(self) -> tuple[LiteralPlace, ...]:
        return tuple(LiteralPlace(self._value(index), self._operands.get(index, False)) for index in self._indexes)

    def stand_in(self, index: int, sample: str) -> str:
        """Put `sample` in a literal's place in the skeleton, whatever its value, so that its kind is not lost."""
        self._kept.setdefault(index, sample)
        return sample

    def type_text(self, start: int, stop: int) -> str:
        """Return a type as it is written, in lower case. Its lengths stay out of the shape."""
        words = [
            self.literal(index) or "?" if self.types[index] == SqlParser.NUMBER else self._masked[index]
            for index in range(start, stop)
        ]
        return " ".join("".join(words).lower().split())

    def string(self, index: int, view: View = as_written) -> str:
        """A string that names something."""
        literal = self.literal(index, view, shown=True)
        if literal is None:
            raise Withheld
        return unquoted(literal)

    def comment(self, index: int) -> str | None:
        """The text of a COMMENT clause, without credentials. None where the log withholds it."""
        slot = self._slots.get(index)
        if slot is None or self.types[index] != SqlParser.STRING:
            return None
        self.dependencies.append(LiteralDependency((slot,), as_written, self._literals[slot]))
        self.comments.append(redact(unquoted(self._literals[slot]))[:MAX_COMMENT_CHARACTERS])
        return self.comments[-1]

    def word(self, context: Context) -> str:
        """Return the word that a `name` or a `nameOrText` holds."""
        return self.word_at(context.start)

    def word_at(self, index: int) -> str:
        if index in self._placeholders:
            raise Malformed(index)
        text = self.texts[index]
        return plain(self.string(index) if text == STRING_SLOT else text)

    def column(self, context: Context) -> str:
        return self.word(context).lower()

    def columns(self, name_list: Context | None) -> list[str]:
        return [self.column(name) for name in name_list.names] if name_list else []

    def name(self, context: Context, most_parts: int = 3) -> Name:
        """Return the parts of a `qualifiedName`."""
        texts = self.texts[context.start : context.stop]
        parts = tuple([plain(text.removeprefix(".")) for text in texts if text != "."])
        if len(parts) > most_parts:
            raise Malformed(context.start, f"a name of more than {most_parts} parts")
        return parts

    def table(self, context: Context) -> Name:
        self.tables.append(self.name(context))
        return self.tables[-1]

    def blank(self, start: int, stop: int, *, keeps_skeleton: bool = False) -> None:
        """Mask names that can change from run to run: labels, partitions and tasks."""
        if keeps_skeleton:
            self._kept |= {index: self.texts[index] for index in range(start, stop)}
        self.blank_in_shape(start, stop)
        self._masked[start:stop] = [self._respelled(start, "?")] + [""] * (stop - start - 1)

    def blank_in_shape(self, start: int, stop: int) -> None:
        self._blanks.append(range(start, stop))

    def text(self, start: int, stop: int, most: int = MAX_EXPRESSION_CHARACTERS) -> str:
        """Return the tokens on one line, with literals masked except for the constants that are shown."""
        stop = min(stop, start + most + 1)
        tokens = self._masked[start:stop]
        for index in self._operands.keys() & range(start, stop) if self._operands else ():
            self._operands[index] = True
            tokens[index - start] = self._in_formulas.get(index, tokens[index - start])
        text = " ".join("".join(tokens).split())
        return text if len(text) <= most else text[: most - 1] + "…"

    def masked(self) -> str:
        return "".join(self._masked).strip(SPACES)

    def skeleton(self) -> str:
        """SQL with the same tree, and only the literals that the tree depends on."""
        tokens = self._masked.copy()
        for index, literal in self._kept.items():
            tokens[index] = self._respelled(index, literal)
        return "".join(tokens)

    def shape(self) -> str:
        texts = [text.lstrip(SPACES) for text in self._masked]
        for blank in self._blanks:
            texts[blank.start : blank.stop] = ["?"] + [""] * (len(blank) - 1)
        return shape(texts[self.shape_start :], self.types[self.shape_start :])

    def _value(self, index: int) -> Value | None:
        return self._slots.get(index, self.texts[index]) if self.types[index] in _LITERALS else None

    def _respelled(self, index: int, text: str) -> str:
        return self._tokens.spaced[index][: -len(self.texts[index])] + text
