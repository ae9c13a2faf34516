"""Feeds mangled records to the decoder, the early filter and the redactor.

python -m tests.consumer.audit.fuzz [SECONDS [SEED]]
"""

import faulthandler
import random
import sys
import time

from consumer.audit.prefilter import is_plain_query
from lineage_core.model.credentials import redact
from tests.consumer.audit.formats import FORMATS, Entry, decode, file_log, json_body

_HANG_SECONDS = 60
_STARTS = ["", "", "", " ", "/* x */ ", "/* select */", "-- note\n", "(", "\n", '/* {"stmt":"select 1"} */']
_STATEMENTS = [
    "SELECT a FROM s",
    "select a, 'x;y' from s",
    "SHOW TABLES",
    "WITH c AS (SELECT 1) SELECT * FROM c",
    "WITH c AS (SELECT 1) DeLeTe FROM t USING c",
    "WITH c AS (SELECT 1) UPDATE t SET a = 1 FROM c",
    "SELECT a FROM s INTO OutFile 's3://b/x'",
    "selection",
    "INSERT INTO t VALUES (1, '中文')",
    "INSERT INTO t SELECT '|Stmt=SELECT 1|Digest=', '=EOF' FROM s",
    'INSERT INTO t SELECT \'"stmt":"select 1"\' FROM s',
    f"INSERT INTO t SELECT '{file_log(Entry('SELECT 1', 'EOF')).replace(chr(39), '')}' FROM s",
    f"INSERT INTO t SELECT '{json_body(Entry('SELECT 1', 'EOF')).replace(chr(39), '')}' FROM s",
    'INSERT INTO t SELECT * FROM FILES("path" = "s3://k:s@b/x", "aws.s3.secret_key" = "x\\"y")',
    "SET dynamic_overwrite = true",
    "DROP TABLE t",
    "?",
]
_PIECES = [
    *(bytes([byte]) for byte in b"\"'`\\|;{}[],:=\n\r\0\xff\xe4 "),
    *(b"|Stmt=", b"|Digest=", b'"stmt":"', b'","digest":"', b"/*", b"*/", b"--", b"\\u", b"\\ud800", b"NaN", b"1e999"),
    *(b'{"message":', b'"password"=', b"://", b"null", b"9" * 50, b"\n2026-13-45 99:00:00.000 [query] |", b"\xff\xfe"),
]


def random_sql(chance):
    batch = [chance.choice(_STARTS) + chance.choice(_STATEMENTS) for _ in range(chance.choice([1, 1, 1, 2]))]
    return chance.choice([";", "; ", ";\n"]).join(batch) + chance.choice(["", "", ";", "; "])


def random_message(chance):
    """Well-formed records, of statements chosen to mislead."""
    write = chance.choice(list(FORMATS.values()))
    records = []
    for _ in range(chance.choice([1, 1, 1, 2])):
        records.append(write(Entry(random_sql(chance), chance.choice(["EOF", "EOF", "EOF", "OK", "ERR"]))))
    return "\n".join(records)


def mangled(chance, data):
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(data) + 1)
        end = min(len(data), start + chance.choice([0, 1, 10, 200, len(data)]))
        middle = chance.choice(
            [
                b"",
                chance.choice(_PIECES),
                chance.choice(_PIECES) * chance.choice([2, 3, 50, 3000]),
                data[start:end][:500] * chance.choice([2, 20]),
                chance.randbytes(3),
            ]
        )
        data = data[:start] + middle + data[end:]
    return data


def check(payload):
    found = decode(payload, track_queries=True)
    assert found
    for decoded in found:
        is_passive = decoded.event and (decoded.event.failed or decoded.event.is_query)
        assert [decoded.event, decoded.skipped, decoded.problem].count(None) == (1 if is_passive else 2)
        assert isinstance(decoded.time, int)
        if event := decoded.event:
            "".join([event.sql, event.key, event.database, event.catalog, event.connection]).encode()
    if is_plain_query(payload):
        # Mangling can make a query that no StarRocks ran, which the decoder passes on to be reported.
        assert not any(decoded.event and not decoded.skipped and _writes(decoded.event.sql) for decoded in found)
    redact(payload.decode(errors="replace"))


def _writes(sql):
    statements = [statement.lstrip(" \n(").lower() for statement in sql.split(";")]
    return "outfile" in sql.lower() or any(text.startswith(("insert", "drop", "set")) for text in statements)


def check_seed(seed):
    chance = random.Random(seed)
    payload = mangled(chance, random_message(chance).encode())
    try:
        check(payload)
    except Exception as error:
        error.add_note(f"seed {seed}: {payload[:2000]!r}")
        raise


def main(seconds=600, first_seed=1_000_000):
    seed, slowest, end = first_seed, (0, first_seed), time.monotonic() + seconds
    while time.monotonic() < end:
        faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True)
        started = time.thread_time()
        check_seed(seed)
        slowest = max(slowest, (time.thread_time() - started, seed))
        seed += 1
    print(f"{seed - first_seed:,} messages, no fault; the slowest took {slowest[0]:.3f} s of CPU (seed {slowest[1]})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
