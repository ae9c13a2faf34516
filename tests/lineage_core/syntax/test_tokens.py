"""The fast scanner and tokenizer together equal the grammar's lexer."""

import random

import pytest
from antlr4 import InputStream

from lineage_core.syntax.generated.SqlLexer import SqlLexer
from lineage_core.syntax.script import STRING_SLOT, UNCLOSED, split
from lineage_core.syntax.tokens import Tokens
from tests.lineage_core.syntax.fuzzing import STATEMENTS

FRAGMENTS = [
    *[
        "0",
        "1",
        "12",
        "e",
        "E",
        "x",
        "X",
        "a",
        "_",
        "$",
        ".",
        "..",
        "+",
        "-",
        "*",
        "/",
        "<",
        ">",
        "=",
        "!",
        "&",
        "|",
        "?",
        "@",
        "(",
        ")",
        ",",
        ":",
        "#",
        "\\",
        "订",
        "ſ",
        "K",
        "select",
        "FROM",
        "'a'",
        "''",
        '"b"',
        "`c`",
        "``",
        "--c\n",
        "/*c*/",
    ],
    *(" ", "\n", "\u3000", "\u00a0", "'\\''", "\0", "\1", "\U0001f600", "\f"),
]


def by_the_grammar(text):
    return [(token.type, token.text) for token in SqlLexer(InputStream(text)).getAllTokens()]


def by_the_scanner(raw):
    tokens, literals = Tokens(raw.template), iter(raw.literals)
    texts = [text[:-1] + next(literals) if text[-1] <= STRING_SLOT else text for text in tokens.texts]
    return list(zip(tokens.types, texts, strict=True))


def assert_equal(text):
    """A function's `$$` body and an unclosed quote are the scanner's own business."""
    pieces = split(text)
    if "$$" in text or any(raw.template.endswith(UNCLOSED) for raw in pieces):
        return False
    expected = [(kind, "\x03" if text in "\0\1" else text) for kind, text in by_the_grammar(text)]
    assert [token for raw in pieces for token in by_the_scanner(raw)] == expected, text
    return True


def test_on_the_statements_of_the_case_files():
    assert sum(map(assert_equal, STATEMENTS)) > 300


@pytest.mark.parametrize("seed", range(3))
def test_on_random_text(seed):
    rng = random.Random(seed)
    assert sum(assert_equal("".join(rng.choices(FRAGMENTS, k=rng.randint(1, 9)))) for _ in range(4000)) > 3000
