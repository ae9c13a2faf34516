"""Audit logs with queries and failures, made up line by line, for the tests of `impact`, `unused` and `status`."""

import itertools
import json
from datetime import timedelta

from tests.consumer.query.shop import day, invoke, short

_numbers = itertools.count()


def record(when, sql, user="etl", error=None):
    """`when` is in days since the shop's first."""
    time = day(0) + timedelta(days=when)
    is_query = sql.lower().split("*/")[-1].lstrip().startswith("select")
    state = "ERR" if error else "EOF" if is_query else "OK"
    number = next(_numbers)
    return time, (
        f"{time:%Y-%m-%d %H:%M:%S}.000Z [query] |Timestamp={int(time.timestamp() * 1000)}"
        f"|Client=192.0.2.9:{1024 + number % 60_000}|User={user}|AuthorizedUser='{user}'@'%'|Catalog=default_catalog"
        f"|Db=shop|State={state}|ErrorCode={error or ''}|Time=0|QueryId=query-{number}"
        f"|IsQuery={str(is_query).lower()}|feIp=192.0.2.1|Stmt={sql}|Digest=\n"
    )


def script(when, text):
    """A record for each line, a minute apart."""
    return [record(when + place / 1440, sql.strip()) for place, sql in enumerate(text.strip().splitlines())]


def daily(days, sql, hour=1, **details):
    return [record(number + hour / 24, sql, **details) for number in days]


def write_log(folder, records):
    path = folder / f"fe.audit.log.{next(_numbers)}"
    path.write_text("".join(line for _, line in sorted(records, key=lambda pair: pair[0])), encoding="utf-8")
    return str(path)


def ingest(server, folder, records, *flags):
    result = invoke(server, "ingest", *flags, write_log(folder, records))
    assert result.exit_code in (0, 1), result.output


def answer_of(result, status=0):
    """The JSON, with the shop's ids shortened."""
    assert result.exit_code == status, result.output
    return json.loads(short(result.stdout))


def codes(answer):
    return [caveat["code"] for caveat in answer["caveats"]]
