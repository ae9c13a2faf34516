"""One warehouse in real Neo4j, a server on it, and headless Chromium. The tests only read, so a module shares them."""

import neo4j
import pytest
from playwright.sync_api import expect, sync_playwright

from consumer.web.server import running
from tests.consumer.web.warehouses import fill, settings_for
from tests.servers.tools import require_tool


@pytest.fixture(scope="module")
def warehouse(neo4j_server, tmp_path_factory):
    with neo4j.GraphDatabase.driver(neo4j_server.uri, auth=(neo4j_server.user, neo4j_server.password)) as driver:
        driver.execute_query("MATCH (n) DETACH DELETE n")
        fill(neo4j_server, tmp_path_factory.mktemp("log"))
        driver.execute_query("CALL db.index.fulltext.awaitEventuallyConsistentIndexRefresh()")
        yield driver


@pytest.fixture(scope="module")
def url(neo4j_server, warehouse):
    with running(settings_for(neo4j_server)) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    chromium = require_tool("chromium")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def page(browser):
    """A script error, a dialog, a breach of the content security policy or a request elsewhere fails the test."""
    page = browser.new_page(viewport={"width": 1440, "height": 860}, permissions=["clipboard-read", "clipboard-write"])
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("console", lambda line: line.text.startswith(("Failed to load", "[DOM]")) or faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(("file:", "http://127.0.0.1:")) or faults.append(sent.url))
    yield page
    page.close()
    assert faults == []
