"""The picture, in headless Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from consumer.render.formats import render
from tests.consumer.query.shop import HISTORY, invoke, play
from tests.consumer.render.graphs import ODD_NAMES, SHOP, graph, layered, odd_graph
from tests.servers.tools import require_tool

DB = "default_catalog.db."


@pytest.fixture(scope="module")
def browser():
    chromium = require_tool("chromium")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page offline. Any error, dialog or request for another file fails the test."""
    page = browser.new_page(viewport={"width": 1400, "height": 800}, offline=True)
    path, faults = tmp_path / "lineage.html", []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request))

    def show(source):
        path.write_text(source if isinstance(source, str) else render(source, "html"), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert faults == []


def node(page, name):
    return page.locator(f'#boxes [data-node="{DB}{name}"]').first


def names(page, selector):
    ids = page.locator(selector).evaluate_all("all => all.map(one => one.dataset.node)")
    return {id.removeprefix(DB) for id in ids}


def lit(page):
    return names(page, ".row.lit, .row.selected")


def find(page, text):
    page.fill("#search", text)
    page.keyboard.press("Enter")


def test_clicking_a_column_lights_its_path_and_shows_expression_and_job(show):
    page = show(graph(SHOP))
    node(page, "staging.amount").click()
    assert lit(page) == {"raw.price", "raw.tax", "staging.amount", "paid.amount", "revenue.total"}
    assert page.locator(".wire.lit").get_attribute("d").count("M") == 4
    assert names(page, ".box.faded .head") == {"mystery"}
    assert page.locator("#panel pre").all_inner_texts() == [
        "price + tax",
        "CREATE TABLE staging AS SELECT id, price + tax AS amount, state FROM raw",
    ]
    page.locator("#panel").get_by_text("db.raw.tax").click()
    assert lit(page) == {"raw.tax", "staging.amount", "paid.amount", "revenue.total"}
    node(page, "revenue.total").click()
    assert names(page, ".box.faded .head") == {"mystery"}  # not the view that the path passes
    page.keyboard.press("Escape")
    assert lit(page) == set()
    expect(page.locator("#panel")).to_be_hidden()


def test_a_view_and_its_column_lead_to_their_readers(show):
    page = show(graph(SHOP))
    node(page, "paid").click()
    assert names(page, ".box:not(.faded) .head") == {"raw", "staging", "paid", "revenue"}
    node(page, "paid.amount").click()
    assert "revenue.total" in lit(page)
    expect(page.locator("#panel")).to_contain_text("May be read by")
    node(page, "paid.id").click()
    assert lit(page) == {"raw.id", "staging.id", "paid.id"}


def test_views_dropped_tables_guesses_and_influences_look_different(show):
    page = show(graph(SHOP))

    def looks(selector, *properties):
        script = "(all, keys) => all.map(one => keys.map(key => getComputedStyle(one)[key]).join())"
        return set(page.locator(selector).evaluate_all(script, properties))

    assert len(looks("#wires .wire:is(.flow, .guessed, .influence, .view)", "stroke", "strokeDasharray")) == 4
    assert len(looks("#boxes .box:is(.table, .view, .dropped)", "outlineColor")) == 3
    expect(page.locator("#legend > span")).to_contain_text(["view", "dropped", "influences rows", "guessed"])
    page.click("#problems")
    expect(page.locator("#panel")).to_contain_text("unknown_schema")


def test_search_lists_matches_and_selects_by_keyboard_or_mouse(show):
    page = show(graph(SHOP))
    page.keyboard.press("/")
    page.keyboard.type("AMOUNT")
    assert names(page, "#matches button") == {"paid.amount", "staging.amount"}
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert names(page, ".row.selected") == {"staging.amount"}
    page.fill("#search", "reven")
    page.locator("#matches button").first.click()
    assert names(page, ".box.selected .head") == {"revenue"}
    page.fill("#search", "nothing like it")
    expect(page.locator("#matches")).to_have_text("Nothing by that name")


def test_pan_zoom_and_fit(show):
    page = show(graph(SHOP))
    column = node(page, "raw.id")
    before = column.bounding_box()
    page.mouse.move(before["x"] + 20, before["y"] + 5)
    page.mouse.down()
    page.mouse.move(before["x"] + 120, before["y"] + 55, steps=3)
    page.mouse.up()
    assert column.bounding_box() == pytest.approx(before | {"x": before["x"] + 100, "y": before["y"] + 50}, abs=1)
    assert lit(page) == set()  # a drag is no click
    page.mouse.wheel(0, 300)
    page.click("#zoom-out")
    assert column.bounding_box()["width"] < before["width"] / 2
    page.click("#fit")
    assert column.bounding_box() == pytest.approx(before, abs=1)


def test_100_tables_open_as_an_overview_and_a_path_is_shown_alone(show):
    page = show(layered(100))
    assert (page.locator("#boxes .box").count(), page.locator(".row").count()) == (100, 0)
    find(page, "t99.a")
    page.locator("#isolate[aria-pressed=true]").wait_for()
    assert lit(page) == names(page, ".row") == {f"t{number}.a" for number in (99, 49, 24, 12, 6, 3, 1, 0)}
    expect(node(page, "t99.a")).to_be_in_viewport(ratio=0.99)
    page.click("#isolate")
    assert page.locator("#boxes .box").count() == 100


def test_a_path_too_long_for_the_screen_stays_readable_around_the_selection(show):
    chain = "".join(f"CREATE TABLE t{number + 1} AS SELECT a FROM t{number};" for number in range(20))
    page = show(graph("CREATE TABLE t0 (a INT);" + chain))
    find(page, "t20.a")
    for name in ("t17.a", "t20.a"):
        expect(node(page, name)).to_be_in_viewport(ratio=0.99)
    assert node(page, "t20.a").bounding_box()["height"] >= 12


def test_a_wide_table_brings_the_selected_column_into_sight(show):
    columns = ", ".join(f"c{number} INT" for number in range(500))
    page = show(graph(f"CREATE TABLE s ({columns}); CREATE TABLE t AS SELECT * FROM s"))
    expect(page.locator(".row.more")).to_have_text(["487 more columns"] * 2)
    find(page, "t.c321")
    assert lit(page) == {"s.c321", "t.c321"}


def test_cycles_and_self_loops_are_followed_once(show):
    script = "CREATE TABLE a (x INT, y INT); CREATE TABLE b AS SELECT x FROM a; INSERT INTO a (x) SELECT x FROM b;"
    page = show(graph(script + "UPDATE a SET y = y + x WHERE x > 0"))
    node(page, "b.x").click()
    assert lit(page) == {"a.x", "a.y", "b.x"}
    assert page.locator(".wire.lit").get_attribute("d").count("M") == 4


def test_odd_names_stay_text(show):
    page = show(odd_graph())
    titles = set(page.locator(".title").all_text_contents())
    assert titles == {"s", *ODD_NAMES[:-1], "red\\u001b[31m\nline\\u009b\\u202e"}
    for name in ODD_NAMES[:-1]:
        find(page, name)
        expect(page.locator("#panel h2")).to_have_text(name)
    assert page.locator("img, script").count() == 2  # the page's own data and script


def test_an_empty_graph_says_so_and_its_controls_do_no_harm(show):
    page = show(graph(""))
    expect(page.locator("#empty")).to_be_visible()
    for control in ("#show-tables", "#show-columns", "#zoom-in", "#fit"):
        page.click(control)
    find(page, "x")


def test_a_trace_opens_on_its_start_and_says_what_it_left_out(show, driver, neo4j_server):
    play(driver, HISTORY)
    page = show(invoke(neo4j_server, "trace", "mailing.address", "--history", "--depth=1", "--format=html").stdout)
    expect(page.locator(".row.selected .name")).to_have_text("address")
    expect(page.locator("#notes")).to_contain_text("beyond --depth 1")
    expect(page.locator("#wires .wire.retired")).to_have_count(1)
    expect(page.locator("#panel")).to_contain_text("lower(email)")
