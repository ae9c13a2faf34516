"""A small warehouse with a past, played into real Neo4j, for the tests of `trace`, the recipes and `export`."""

from datetime import UTC, datetime, timedelta

from click.testing import CliRunner

from consumer.cli import cli
from consumer.settings import Settings
from consumer.store.writer import GraphWriter
from lineage_core.model.events import Event, Status

FIRST_DAY = datetime(2026, 3, 1, tzinfo=UTC)

HISTORY = {
    0: """
        CREATE TABLE raw (id INT, email STRING, price INT, state STRING, shop INT);
        CREATE TABLE rates (shop INT, rate INT);
        CREATE TABLE orders (id INT, email STRING, amount INT, state STRING);
        CREATE TABLE mailing (address STRING);
        INSERT INTO orders SELECT id, email, price * rate, state FROM raw JOIN rates ON raw.shop = rates.shop;
        INSERT INTO mailing SELECT lower(email) FROM orders""",
    1: """
        CREATE VIEW paid AS SELECT id, amount, email AS buyer FROM orders WHERE state = 'paid';
        CREATE VIEW big AS SELECT id, amount FROM paid WHERE amount > 100;
        CREATE TABLE revenue AS SELECT sum(amount) AS total FROM big;
        CREATE TABLE board AS SELECT CASE WHEN total > 5 THEN 'good' END AS mood, total FROM revenue""",
    2: """
        CREATE TABLE staging AS SELECT shop, rate FROM rates;
        CREATE TABLE archive AS SELECT shop, rate FROM staging""",
    20: """
        CREATE TABLE signups (address STRING, source STRING);
        INSERT OVERWRITE mailing SELECT address FROM signups;
        DROP TABLE staging;
        ALTER TABLE signups DROP COLUMN source;
        INSERT INTO mystery SELECT address FROM signups""",
}


def day(number):
    return FIRST_DAY + timedelta(days=number)


def full(name):
    return f"default_catalog.shop.{name}"


def short(value):
    return value.replace(full(""), "") if isinstance(value, str) else value


def play(driver, scripts):
    """Each statement is an audit event of its own, a second after the one before, on the script's day."""
    events = [
        Event(
            sql=sql,
            time=int(day(number).timestamp() + place) * 1000,
            key=f"{number}-{place}",
            database="shop",
            user="etl",
        )
        for number, script in scripts.items()
        for place, sql in enumerate(script.split(";\n"))
    ]
    writer = GraphWriter(driver, Settings())
    writer.prepare()
    with writer.transaction() as change:
        outcomes = change.graph.apply(events)
    assert [
        event.sql for event, outcome in zip(events, outcomes, strict=True) if outcome.status != Status.APPLIED
    ] == []


def invoke(server, *arguments, **environment):
    settings = {"URI": server.uri, "USER": server.user, "PASSWORD": server.password}
    environment = {f"LINEAGE_NEO4J_{name}": value for name, value in settings.items()} | environment
    return CliRunner().invoke(cli, arguments, env=environment, catch_exceptions=False)
