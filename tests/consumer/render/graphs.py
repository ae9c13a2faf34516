"""Scripts that the tests of every format draw."""

from lineage_core import analyze

SHOP = """
    CREATE TABLE raw (id INT, price INT, tax INT, state STRING);
    CREATE TABLE staging AS SELECT id, price + tax AS amount, state FROM raw;
    CREATE VIEW paid AS SELECT id, amount FROM staging WHERE state = 'paid';
    CREATE TABLE revenue AS SELECT sum(amount) AS total FROM paid;
    INSERT INTO mystery SELECT id FROM raw;
    DROP TABLE staging;
"""

ODD_NAMES = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    "a\"]; b --> c['",
    "订单_明细",
    "**bold** __init__ #35; &amp;",
    "$data ${script} $$x$$",
    "direction lr",
    "red\x1b[31m\nline\x9b\u202e",
]


def graph(script):
    return analyze(script, database="db").to_dict()


def odd_graph():
    """Each odd name is a table, and its only column."""
    copies = (f"CREATE TABLE `{name}` AS SELECT a + 1 AS `{name}` FROM s;" for name in ODD_NAMES)
    result = graph("CREATE TABLE s (a INT);" + "".join(copies))
    assert len(result["column_edges"]) == len(ODD_NAMES)
    return result


def layered(tables):
    """Each table reads a near one and a far one, so that many wires skip layers."""
    statements = [f"CREATE TABLE t{number} (a INT, b INT)" for number in range(tables)]
    statements += [
        f"INSERT INTO t{n} SELECT x.a, y.b FROM t{n // 2} x JOIN t{n // 7} y ON x.a = y.a" for n in range(1, tables)
    ]
    return graph(";".join(statements))
