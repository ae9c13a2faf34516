import random

from lineage_core.syntax.query_cache import QueryCache
from lineage_core.syntax.statement import StatementParser

TEMPLATES = (
    "{comment} SELECT {name}, b FROM t WHERE c IN ({value}, {value}) GROUP BY {small} LIMIT {small}",
    "SELECT a FROM {name} WHERE {small} = {small} AND b = {value}; {comment}",
    "SELECT {comment} * FROM t PIVOT (sum(a) FOR b IN ({small}, {small})) WHERE c IN ({value}, 5) ORDER BY {small}",
)
CHOICES = {
    "comment": ("/* one */", "-- two\n", "/*+ SET_USER_VARIABLE(@v = (SELECT a FROM s)) */"),
    "name": ("`x`", "`y`", "x"),
    "value": ("1", "27", "'k'"),
    "small": ("0", "1", "2"),
}


def test_it_gives_what_the_parser_would():
    rng, cache, parser, hits = random.Random(5), QueryCache(), StatementParser(remember=True), 0

    class Random(dict):
        def __missing__(self, key):
            return rng.choice(CHOICES[key])

    for _ in range(600):
        sql = rng.choice(TEMPLATES).format_map(Random())
        (statement,) = parser.read(sql, succeeded=True, queries=True)
        if found := cache.get(sql):
            hits += 1
            assert (found[0].skeleton, found[0].masked) == (statement.skeleton, statement.masked)
            assert found[1] == [comment.strip() for comment in CHOICES["comment"] if comment in sql]
        else:
            cache.add(sql, statement)
    assert hits > 100
