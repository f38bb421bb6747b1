"""The console, in a real browser. A browser is slow to start, so one visit covers it all."""

import json
import re
from types import SimpleNamespace

from harness import ROOT, wait_until
from harness.browser import Browser
from selenium.webdriver.common.keys import Keys

PASSWORD = "full access"
READONLY_PASSWORD = "just lóoking"
MARKUP = "<img/src=x/onerror=alert(1)>"
CACHE = f"shop?{MARKUP}"
SELECT = f'SELECT name, id FROM "{CACHE}"'
SET_SLOW_US = ("CONFIG", "SET", "slowlog-log-slower-than")
BEYOND_DOUBLES = 2**63 - 1


def stock(node):
    node.call("ZC.CACHE", "CREATE", CACHE, "POLICY", "generational")
    with node.connect() as connection:
        connection.call("SELECT", CACHE)
        connection.call("SET", MARKUP, json.dumps({"name": MARKUP, "id": BEYOND_DOUBLES}))
        connection.call("SET", "turn\u202eed", "not JSON")
        connection.call("SET", b"raw\xff", "not JSON")
        connection.call("MGET", MARKUP, MARKUP, MARKUP, "turn\u202eed", "absent")
        connection.pipeline([(*SET_SLOW_US, 0), ("ZC.QUERY", SELECT), (*SET_SLOW_US, -1)])


def sign_in(browser):
    browser.wait_for("#sign-in", "needs a password")
    assert browser.texts("#dashboard") == []
    browser.press("a guess", Keys.ENTER)
    browser.wait_for("#sign-in-error", "refused")
    browser.press(READONLY_PASSWORD, Keys.ENTER)
    browser.wait_for("#banner", "sees no leader")


def check_caches(browser):
    browser.wait_for("#caches tr", f"{CACHE} generational 3 ")
    browser.wait_for("#caches tr", " 80% ")
    browser.wait_for("#hot-keys", MARKUP)
    assert browser.texts("#hot-keys li") == [f"{MARKUP} 4", r"turn\u{202e}ed 2", r"raw\xff 1"]
    browser.find("#caches [value=default]").send_keys(Keys.ENTER)
    browser.wait_for("#query-stats", "Queries on default")
    assert browser.texts("#hot-keys li") == []


def ask(browser, sql, *modifiers):
    browser.find("#sql").clear()
    browser.press("/")
    browser.press(sql, Keys.CONTROL, *modifiers, Keys.ENTER)


def check_queries(browser):
    browser.wait_for("#slow-log code", SELECT)
    ask(browser, SELECT)
    browser.wait_for("#query-summary", "skipped 2 non-JSON values")
    assert browser.texts("#query-result td") == [MARKUP, str(BEYOND_DOUBLES)]
    browser.press(Keys.CONTROL, Keys.SHIFT, Keys.ENTER)
    browser.wait_for("#query-result tr", f"full scan {CACHE}")

    ask(browser, "SELECT FROM")
    browser.wait_for("#query-error", "at position 8")
    assert browser.texts("#query-result") == []

    ask(browser, '-- tidy\n/* up */ delete FROM "default" WHERE id > 0')
    browser.driver.switch_to.alert.accept()
    browser.wait_for("#query-error", "read-only")


def check_charts(browser, leader):
    def shows_traffic():
        leader.call("MGET", "present", "present", "present", "absent")
        readings = " ".join(browser.texts(".reading"))
        return re.fullmatch(r"[1-9][\d.]*k?/s 75% [\d.]+ [µm]?s [\d.]+ (B|KiB|MiB)", readings)

    leader.call("SET", "present", "yes")
    wait_until(shows_traffic, "the charts to show the traffic")


def check_rates(browser):
    def totals(clock_ms, counter, reads, writes):
        counters = {"commands": 100 * counter, "hits": 9 * counter, "misses": counter}
        latency = {"bounds_us": [10, 20, 50], "reads": reads, "writes": writes}
        return {"epoch": 1, "clock_ms": clock_ms, "evictions": 0, "latency": latency, **counters}

    def rates(*pair):
        script = 'return import("/console/trends.js").then(({ rates }) => rates(...arguments))'
        return browser.driver.execute_script(script, *pair)

    before = totals(1000, 1, [7, 0, 0, 0], [0, 0, 0, 5])
    after = totals(3000, 3, [17, 80, 0, 0], [0, 0, 10, 5])
    assert rates(before, after) == {
        "commands": 100,
        "writes": 5,
        "hits": 9,
        "misses": 1,
        "evictions": 0,
        "hitRatio": 0.9,
        "medianUs": 15,
        "p99Us": 47,
    }
    assert rates(before, after | {"epoch": 2}) == rates(before, after | {"hits": 0}) == {}


def check_failover(browser, cluster, leader):
    leader.kill()
    successor = cluster.leader()
    browser.wait_for("#events", f"{successor.id} leads epoch {cluster.epoch()}")
    browser.wait_for("#nodes li", f"{successor.id} leader")
    browser.wait_for("#nodes li", f"{leader.id} unreachable")
    browser.wait_for("#health", "2 of 3 in sync")
    wait_until(lambda: len(browser.texts(".chart:has(.failover)")) == 4, "a mark on each chart")


def http_side(node):
    return SimpleNamespace(host=node.host, port=node.http_port)


def test_an_operator_signs_in_looks_around_and_watches_a_failover(lab, zookeeper):
    secret = {"ZCACHE_READONLY_PASSWORD": READONLY_PASSWORD}
    cluster = lab.cluster(zookeeper, start=False, password=PASSWORD, env=secret)
    forwarder = lab.forwarder(http_side(cluster.nodes[0].start()))
    browser = lab.own(Browser(lab.log_path("browser")))
    browser.driver.get(f"http://{forwarder.address}/")
    sign_in(browser)

    forwarder.refuse()
    leader, _, follower = cluster.start().roles()
    stock(leader)
    browser.wait_for("#banner", "does not answer")
    forwarder.target = http_side(follower)
    forwarder.heal()
    browser.wait_for("#health", "3 nodes in sync")
    browser.wait_for("#nodes li", f"{leader.id} leader")
    assert browser.texts("#banner") == []

    check_caches(browser)
    check_queries(browser)
    check_rates(browser)
    check_charts(browser, leader)
    check_failover(browser, cluster, leader)

    browser.driver.set_window_size(500, 800)
    assert browser.driver.execute_script(
        "return document.documentElement.scrollWidth <= innerWidth"
    )
    assert browser.texts("main img") == []
    assert browser.faults() == []


def test_every_file_is_served_without_a_password_and_the_page_may_reach_only_its_node(lab):
    node = lab.node(password=PASSWORD)
    node.password = None
    for file in (ROOT / "server/console").iterdir():
        path = "/" if file.name == "index.html" else f"/console/{file.name}"
        assert node.http("GET", path).body == file.read_bytes(), path
    assert node.http("GET", "/console/absent.js").status == 404

    policy = node.http("GET", "/").headers["Content-Security-Policy"]
    sources = dict(directive.split(maxsplit=1) for directive in policy.split(";"))
    assert sources["default-src"] == sources["frame-ancestors"] == "'none'"
    assert set(sources.values()) == {"'none'", "'self'", "'script'"}
