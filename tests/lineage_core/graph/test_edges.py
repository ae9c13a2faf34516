import random

from lineage_core.graph.jobs.edges import JOBS_ON_AN_EDGE
from lineage_core.model.options import HOUR
from tests.lineage_core.graph.describing import event, played


def test_an_edge_sums_up_its_jobs_however_many_there_are_and_in_whatever_order_they_run():
    rng = random.Random(1)
    analysis = played(event("CREATE TABLE s (a INT, b INT); CREATE TABLE t (x INT)"))
    incoming = analysis.store.incoming("default_catalog.db.t")
    for turn in range(1, 150):
        number = rng.randrange(40)
        formula = ["a", "abs(a)", "sum(a)", "a + b"][number % 4]
        day = turn / 30 - rng.choice([0, 0, 0, 0.11])
        analysis.apply([event(f"INSERT INTO t SELECT {formula} AS n{number} FROM s", day)])

        for key, edge in incoming.edges.items():
            jobs = [job for job in incoming.current_jobs() if key in job.lineage.edge_properties]
            jobs.sort(key=lambda job: -job.first_seen)
            last = max(jobs, key=lambda job: job.last_seen)
            assert edge.jobs == tuple(job.id for job in jobs[:JOBS_ON_AN_EDGE])
            assert edge.last_seen == last.last_seen - last.last_seen % HOUR
            assert edge.properties.expression == last.lineage.edge_properties[key].expression
            assert edge.properties.kind == max(job.lineage.edge_properties[key].kind for job in jobs)
    assert len(incoming.jobs) > JOBS_ON_AN_EDGE
