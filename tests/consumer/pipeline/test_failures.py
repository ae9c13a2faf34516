"""Whose fault a failed transaction is."""

from neo4j.exceptions import Neo4jError

from consumer.pipeline.failures import Neo4jUnavailable, WriteFailed, blame
from consumer.settings import Settings


def refusal(message):
    code = "Neo.ClientError.Transaction.TransactionHookFailed"
    return blame(Neo4jError._hydrate_neo4j(code=code, message=message), Settings())


def test_a_full_aura_database_is_waited_out_and_blames_no_record():
    failure = refusal("You have exceeded the logical size limit of 200000 nodes in your database")
    assert isinstance(failure, Neo4jUnavailable)
    assert "prune" in str(failure)
    assert isinstance(refusal("a trigger said no"), WriteFailed)
