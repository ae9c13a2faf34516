"""The deadline stops an analysis, but never while the store is loading."""

import time

import pytest

from consumer.runtime.deadline import Deadline
from consumer.store import load, working_set
from lineage_core.model.problems import DeadlineExceeded


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(10_000))


@pytest.mark.parametrize("module", [load.__name__, working_set.__name__, "neo4j._sync.work"])
def test_it_waits_until_the_store_has_finished(module):
    deadline, finished = Deadline(0.01, working_set.LOADING_MODULES), []

    def analyse():
        with deadline.ticking(), deadline():
            exec("spin(0.2); finished.append(True)", {"__name__": module, "spin": spin, "finished": finished})
            spin(5)

    with pytest.raises(DeadlineExceeded):
        analyse()
    assert finished
