"""A graph stored by any release opens whole, and goes on as if this release had written it."""

import pytest

from consumer.query.graph import current_graph
from consumer.store import offsets
from lineage_core.model.events import Status
from tests.consumer.store.saved_graphs import FOLDER, LOG, TOPIC, restore
from tests.consumer.store.writing import new_writer, write
from tests.dump import dump
from tests.lineage_core.graph.describing import event, played

LATER = [
    event(sql, 0.5, connection="one")
    for sql in [
        "INSERT OVERWRITE daily PARTITION (p2) (x) SELECT id FROM s WHERE a IN (7) AND new = 'y'",
        "INSERT OVERWRITE daily (y) SELECT a FROM pad",
        "CREATE TABLE m AS SELECT * FROM m__dbt_tmp",
        "CREATE TABLE ancient (p INT); CREATE TABLE guessed (z INT)",
        "RECOVER TABLE gone; STOP ROUTINE LOAD FOR feed",
        "CREATE TABLE from_view AS SELECT * FROM v",
    ]
]


@pytest.mark.parametrize("version", [1])
def test_a_saved_graph_opens_whole_and_goes_on(driver, version):
    restore(driver, FOLDER / f"version-{version}.json")
    writer = new_writer(driver)

    assert current_graph(driver) == played(*LOG).to_dict()
    with driver.session() as session:
        assert offsets.read(session, TOPIC)[0].offset == len(LOG)
    before = dump(driver)
    assert {outcome.status for outcome in write(writer, *LOG)} == {Status.DUPLICATE}
    assert dump(driver) == before

    write(writer, *LATER)
    assert current_graph(driver) == played(*LOG, *LATER).to_dict()
