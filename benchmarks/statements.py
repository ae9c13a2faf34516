"""Seeded reports over a star schema, of the size and kind of TPC-DS's queries. No two have the same shape."""

import random

_MEASURES = ["quantity", "list_price", "sales_price", "discount", "tax", "coupon", "shipping", "net_paid", "profit"]
FACTS = ["shop", "web", "phone"]
_DIMENSIONS = {
    "day": ["date", "year", "quarter", "month", "week", "weekday", "holiday"],
    "product": ["code", "title", "brand", "class", "category", "colour", "size", "maker", "price"],
    "buyer": ["first_name", "last_name", "birth_year", "country", "education", "rating", "email"],
    "site": ["name", "city", "county", "state", "zip", "manager", "floor_space"],
    "offer": ["name", "channel", "purpose", "cost"],
}
_SPARE = [f"extra_{number}" for number in range(12)]

TABLES = {
    **{
        fact: [f"{fact}_{name}" for name in (*(f"{d}_key" for d in _DIMENSIONS), *_MEASURES, *_SPARE)] for fact in FACTS
    },
    **{table: [f"{table}_{name}" for name in ("key", *columns, *_SPARE)] for table, columns in _DIMENSIONS.items()},
}


def report(shape: int, literals: random.Random) -> str:
    """A query whose structure depends only on `shape`."""
    rng = random.Random(shape)
    dimensions = rng.sample(list(_DIMENSIONS), rng.randint(2, 4))
    keys = [f"{table}_{rng.choice(_DIMENSIONS[table])}" for table in dimensions]
    totals = [f"total_{shape}_{number}" for number in range(rng.randint(1, 3))]
    parts = [
        _summary(fact, dimensions, keys, totals, rng, literals) for fact in rng.sample(FACTS, rng.choice([1, 2, 2, 3]))
    ]
    listed = ", ".join(keys)
    outputs = ", ".join(f"round(sum({total}) / {literals.randint(2, 99)}, 2) AS {total}" for total in totals)
    if rng.random() < 0.5:
        window = f"rank() OVER (PARTITION BY {keys[0]} ORDER BY sum({totals[0]}) DESC) AS place"
        source = " UNION ALL ".join(parts)
        return f"SELECT {listed}, {outputs}, {window}\nFROM ({source}) x\nGROUP BY {listed} ORDER BY {listed} LIMIT 100"
    usual = f"SELECT avg(b.{totals[0]}) * 1.{literals.randint(1, 9)} FROM totals b WHERE b.{keys[0]} = a.{keys[0]}"
    return (
        f"WITH totals AS ({' UNION ALL '.join(parts)})\nSELECT {listed}, {outputs}\nFROM totals a\n"
        f"WHERE a.{totals[0]} > ({usual})\nGROUP BY {listed} ORDER BY {listed} LIMIT 100"
    )


def _summary(
    fact: str, dimensions: list[str], keys: list[str], totals: list[str], rng: random.Random, literals: random.Random
) -> str:
    def column(table: str) -> str:
        return f"{table}_{rng.choice(_DIMENSIONS.get(table, _MEASURES))}"

    def test() -> str:
        name, low = column(rng.choice(dimensions)), literals.randint(1, 2000)
        values = ", ".join(f"'v{literals.randint(1, 999)}'" for _ in range(literals.randint(2, 5)))
        return rng.choice([f"{name} = {low}", f"{name} BETWEEN {low} AND {low + 11}", f"{name} IN ({values})"])

    def total() -> str:
        case = f"CASE WHEN {test()} THEN {column(fact)} ELSE 0 END"
        return rng.choice([column(fact), f"{column(fact)} * coalesce({column(fact)}, 0)", case])

    items = ", ".join([*keys, *(f"sum({total()}) AS {name}" for name in totals)])
    conditions = [*(f"{fact}_{table}_key = {table}_key" for table in dimensions), *(test() for _ in range(3))]
    where = "\n    AND ".join(conditions)
    return f"\n  SELECT {items}\n  FROM {fact}, {', '.join(dimensions)}\n  WHERE {where}\n  GROUP BY {', '.join(keys)}"
