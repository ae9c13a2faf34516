"""What a migration is made of."""

from collections.abc import Callable
from typing import NamedTuple

import neo4j

from consumer.store.working_set import WorkingSet
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver


class Batch(NamedTuple):
    """One transaction of a step, under the state lock."""

    tx: neo4j.Transaction
    cursor: str
    """What the batch before it returned; empty for the first."""
    size: int
    """About how many tables or jobs to take."""
    records: WorkingSet
    """Changes to these are saved with the batch. They are read as the present format, so use them only in a step
    that comes after every change to that format's bookkeeping."""
    options: Options
    resolver: Resolver


class Step(NamedTuple):
    description: str
    """For `doctor` and the log. It follows "will"."""
    run: Callable[[Batch], str | None]
    """Returns the cursor for the next batch, which commits with this one's work, or None when it has finished."""


class Migration(NamedTuple):
    version: int
    """The format that it leads to. A step's place is stored, so a released migration's steps never move."""
    steps: tuple[Step, ...]
