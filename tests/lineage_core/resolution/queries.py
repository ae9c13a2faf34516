"""Seeded queries, as lists of tokens that can be spelled in many ways."""

from typing import NamedTuple

SCHEMAS = {"s": ["a", "b", "c"], "r": ["p", "q"], "u": ["a", "k"]}
SETUP = "".join(f"CREATE TABLE {name} ({' INT, '.join(columns)} INT);" for name, columns in SCHEMAS.items())


class Name(NamedTuple):
    text: str


class Alias(NamedTuple):
    number: int


class Generator:
    def __init__(self, rng):
        self._rng = rng
        self._aliases = 0

    def query(self, depth=2, width=2):
        """Its tokens and the aliases of its outputs."""
        rng = self._rng
        (first, columns), (second, more) = self._source(depth), self._source(depth)
        source = first
        if rng.random() < 0.6:
            kind = rng.choice(["", "LEFT", "FULL OUTER"]).split()
            source = [*first, *kind, "JOIN", *second, "ON", *rng.choice(columns), "=", *rng.choice(more)]
            columns += more
        outputs = [self._alias() for _ in range(width)]
        items = [token for alias in outputs for token in (",", *self._expression(columns, depth), "AS", alias)]
        tokens = ["SELECT", *items[1:], "FROM", *source]
        for clause in (["WHERE"], ["GROUP", "BY"]):
            if rng.random() < 0.4:
                tokens += [*clause, *self._expression(columns, depth - 1), ">", "7"]
        if depth and rng.random() < 0.25:
            tokens += [rng.choice(["UNION", "EXCEPT", "INTERSECT"]), "(", *self.query(depth - 1, width)[0], ")"]
        return tokens, outputs

    def _alias(self):
        self._aliases += 1
        return Alias(self._aliases)

    def _source(self, depth):
        alias = self._alias()
        if depth > 0 and self._rng.random() < 0.4:
            tokens, outputs = self.query(depth - 1)
            return ["(", *tokens, ")", alias], [[alias, ".", output] for output in outputs]
        table = self._rng.choice(list(SCHEMAS))
        return [Name(table), alias], [[alias, ".", Name(column)] for column in SCHEMAS[table]]

    def _expression(self, columns, depth):
        rng = self._rng
        one, two, three = rng.choices(columns, k=3)
        if depth > 0 and rng.random() < 0.1:
            return [*one, "+", "(", *self.query(0, 1)[0], ")"]
        return rng.choice(
            [
                one,
                one,
                [*one, "*", "2", "-", *two],
                ["MAX", "(", *one, ")"],
                ["CASE", "WHEN", *one, "IN", "(", "'x;'", ",", "'--'", ")", "THEN", *two, "END"],
                ["SUM", "(", *one, ")", "OVER", "(", "PARTITION", "BY", *two, "ORDER", "BY", *three, ")"],
                ["COUNT", "(", "*", ")", "+", "0"],
            ]
        )


def spelled(tokens, *, gap=lambda: " ", keyword=str, name=str, alias=lambda number: f"n{number}"):
    def word(token):
        if isinstance(token, Alias):
            return name(alias(token.number))
        return name(token.text) if isinstance(token, Name) else keyword(token) if token.isalpha() else token

    return "".join(word(token) + gap() for token in tokens)
