"""Which job pays for a statement that the log does not cost on its own, or that is only a step."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from lineage_core.graph.state.store import Store
from lineage_core.model.events import Event
from lineage_core.model.records import Table
from lineage_core.model.runs import UNKNOWN_COST, Cost, total_cost
from lineage_core.syntax.statement import Statement


def with_own_costs(event: Event, statements: Sequence[Statement]) -> list[Event]:
    """Return the event once for each statement, with that statement's share of the cost.

    The log sums the costs of a batch. Equal shares go to the statements that read a table, else to all that name one.
    """
    if len(statements) < 2 or event.cost == UNKNOWN_COST:
        return [event] * len(statements)
    tables = min(2, max(len(statement.tables) for statement in statements))
    pays = [len(statement.tables) >= tables for statement in statements]
    event = replace(event, batch_milliseconds=event.cost.milliseconds or 0)
    paying, free = replace(event, cost=event.cost.share(sum(pays))), replace(event, cost=UNKNOWN_COST)
    return [paying if is_paying else free for is_paying in pays]


def take_cost_of_steps(store: Store, scratch_tables: Iterable[Table]) -> Cost:
    """Return what it cost to fill the tables. It goes to the first job that reads them, so it is counted once."""
    costs = []
    for table in scratch_tables:
        incoming = store.incoming(table.key)
        for job in incoming.current_jobs():
            if (cost := job.stats.kept_cost()) != UNKNOWN_COST:
                costs.append(cost)
                incoming.put_job(job._replace(stats=job.stats.without_cost()))
    return total_cost(costs)
