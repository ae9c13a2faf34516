"""What a connection leaves for later statements outlives the writer, and `impact` can read what the writer left."""

import random

from consumer.query.graph import current_graph
from consumer.settings import Settings
from consumer.store.working_set import WorkingSet
from consumer.store.writer import GraphWriter
from lineage_core.graph.impact import assess
from lineage_core.model.options import Options
from tests.consumer.store.writing import new_writer, write
from tests.dump import dump
from tests.lineage_core.graph.describing import event, played
from tests.lineage_core.graph.test_impact import random_change, random_warehouse

FILL, OTHER = "INSERT INTO {t} SELECT a, b FROM {s} WHERE a > 1", "INSERT INTO {t} SELECT b, b FROM s2"
OVERWRITE = OTHER.replace("INTO", "OVERWRITE")
FAILED, TASK = {"failed": True, "error": "TIMEOUT"}, {"source": "TASK", "connection": "task"}
CONVERSATIONS = [
    ["BEGIN", FILL, "ROLLBACK", "BEGIN", OTHER, "COMMIT", "rollback"],
    [FILL, (FILL, FAILED), "BEGIN", OTHER, ("COMMIT", FAILED), "INSERT INTO {t} SELECT (((a FROM {s}"],
    ["SET sql_dialect = 'trino'", 'INSERT INTO {t} SELECT "b", a FROM {s}'],
    [
        FILL,
        f"SUBMIT /*+ set_var(dynamic_overwrite = true) */ TASK k AS {OVERWRITE}",
        (f"{OVERWRITE}; DROP TABLE s2", TASK),
    ],
    [FILL, "SET GLOBAL dynamic_overwrite = true", OVERWRITE, "SET GLOBAL dynamic_overwrite = false"],
    ["SET @m = (SELECT max(b) FROM s2)", "INSERT INTO {t} SELECT a, @m FROM {s}", "SET @m = 0"],
    ["BACKUP SNAPSHOT db.b TO vault ON (s2)", "RESTORE SNAPSHOT db.b FROM vault ON (s2 AS {t})"],
]


def conversation(number):
    """One connection's statements, on a table of its own, and the fields of their events."""
    steps = [(step, {}) if isinstance(step, str) else step for step in CONVERSATIONS[number]]
    names = {"t": f"t{number}", "s": f"s{number % 2}"}
    return [(sql.format(**names), {"connection": f"c{number}", **fields}) for sql, fields in steps]


def interleaved(rng):
    names = ["s0", "s1", "s2", *(f"t{number}" for number in range(len(CONVERSATIONS)))]
    steps = [("; ".join(f"CREATE TABLE {name} (a INT, b INT)" for name in names), {})]
    waiting = list(map(conversation, range(len(CONVERSATIONS))))
    while waiting := list(filter(None, waiting)):
        steps.append(rng.choice(waiting).pop(0))
    steps.append(("ALTER TABLE s0 DROP COLUMN b", {}))
    return [event(sql, minute / 1440, **fields) for minute, (sql, fields) in enumerate(steps)]


def test_a_new_writer_for_every_event_gives_what_analyze_gives(driver):
    log = interleaved(random.Random(0))
    writer = new_writer(driver)
    for one in log:
        write(GraphWriter(driver, Settings()), one)

    graph = played(*log).to_dict()
    assert [problem["code"] for problem in graph.pop("problems")] == ["syntax_error"]
    assert current_graph(driver) == {**graph, "problems": []}
    assert any(job["failures"] for job in graph["jobs"])
    assert any(job["broken_reason"] for job in graph["jobs"])

    before = dump(driver)
    write(writer, *log)
    assert dump(driver) == before


def test_impact_on_a_read_transaction_gives_what_it_gives_in_memory(driver):
    rng = random.Random(0)
    statements, tables = random_warehouse(rng)
    log = [event(sql, day) for day, sql in enumerate(statements)]
    write(new_writer(driver), *log)
    memory, before, breaks = played(*log).store, dump(driver), 0

    for _ in range(5):
        change = [event(random_change(rng, tables))]
        with driver.session(database="neo4j") as session:
            answer = session.execute_read(lambda tx, change=change: assess(WorkingSet(tx), Options(), None, change))
        assert answer == assess(memory, Options(), None, change)
        breaks += len(answer.breaks)

    assert breaks
    assert dump(driver) == before
