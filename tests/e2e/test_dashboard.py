"""The dashboard, in Chromium. Screenshots are left in the build's `screenshots` folder."""
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from harness import BUILD, wait_for
from miners import V1Miner
from web import HOSTILE_NAMES, HTTP, Web

pytestmark = pytest.mark.plain
SCREENS = {"desktop": (1360, 900), "phone": (375, 740)}


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium") or shutil.which("chromium-browser")
        for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                     "disable-background-networking", "disable-component-update", "lang=en-US",
                     "disable-dev-shm-usage", *["no-sandbox"] * (os.geteuid() == 0)]:
            options.add_argument("--" + flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        super().__init__(options=options, service=Service(shutil.which("chromedriver")))

    def pretend(self, width, height, scheme):
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600})
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def texts(self, selector):
        return self.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def expect(self, selector, text):
        wait_for(lambda: text in " ".join(self.texts(selector)), 30)

    def click(self, selector):
        self.execute_script("document.querySelector(arguments[0]).click()", selector)

    def search(self, keys):
        self.find_element("id", "search").send_keys(keys)


@pytest.fixture(scope="module")
def browser():
    with Browser() as instance:
        yield instance


@pytest.fixture
def server(serve):
    return serve(algo="sha256d", port={"difficulty": 1e-12}, http=HTTP, source={
        "type": "demo", "network_difficulty": 1e-9, "block_seconds": 3600, "confirmations": 1})


def test_it_shows_the_pool_on_each_screen_and_names_stay_text(browser, server):
    web = Web(server)
    V1Miner(server.port, "alice.rig1").find_block()
    for name in HOSTILE_NAMES:
        assert V1Miner(server.port, f"{name}.{name}").submit([]) == "malformed"
    wait_for(lambda: (pool := web("/api/pools/main"))["blocks"]
             and pool["reasons"]["malformed"] == len(HOSTILE_NAMES))
    (BUILD / "screenshots").mkdir(exist_ok=True)
    colours = set()
    for screen, size in SCREENS.items():
        for scheme in "light", "dark":
            browser.pretend(*size, scheme)
            browser.get(web.url)
            browser.expect("#rejects", f"malformed {len(HOSTILE_NAMES)}")
            browser.expect("#health-miners", "most often malformed")
            browser.expect("#blocks", "alice.rig1")
            browser.expect("#latency", "p99")
            assert browser.execute_script("return document.documentElement.scrollWidth") <= size[0]
            colours.add(browser.find_element("tag name", "body").value_of_css_property("color"))
            height = browser.execute_script("return document.documentElement.scrollHeight")
            browser.pretend(size[0], height, scheme)
            browser.save_screenshot(str(BUILD / f"screenshots/{screen}-{scheme}.png"))
    assert len(colours) == 2

    first_page = browser.texts("#members td.name")
    browser.click("#members .pager a")
    browser.expect("#members .pager", "First")
    assert {*first_page, *browser.texts("#members td.name")} == {"alice", *HOSTILE_NAMES}
    browser.search("<img\n")
    browser.expect("#title", f"main / {HOSTILE_NAMES[0]}")
    browser.expect("#members-title", "Workers")
    assert browser.texts("main img, main script") == []
    fetched = browser.execute_script("return performance.getEntriesByType('resource')")
    assert fetched and all(each["name"].startswith(web.url) for each in fetched)
    assert browser.get_log("browser") == []


def test_a_search_leads_to_a_miner_and_its_workers(browser, server):
    web = Web(server)
    for login, count in ("alice.rig1", 2), ("alice.rig2", 3), ("alan.x", 1), ("bob.x", 1):
        miner = V1Miner(server.port, login)
        miner.submit_all([[]] * count)
    web.await_shares(7)
    browser.get(web.url)
    browser.expect("#members", "bob")
    browser.search("al")
    wait_for(lambda: browser.texts("#found a") == ["alan", "alice"])
    browser.click("#found a:last-child")
    wait_for(lambda: browser.texts("#members td.name") == ["rig1", "rig2"])
    browser.expect("#figures", "Rejected5")
    browser.search("alice.rig2\n")
    browser.expect("#figures", "Rejected3")
    assert browser.texts("#shares td.name") == ["rig2"] * 3
    browser.search("nobody")
    browser.expect("#found", "No name starts with that")


def test_it_says_when_redis_or_the_node_is_down_and_shows_no_figures(browser, server, redis):
    browser.get(Web(server).url)
    browser.expect("#health-redis", "Up to date")
    redis.stop()
    browser.expect("#health-redis", "failing")
    browser.expect("#notice", "Redis")
    assert browser.texts("#figures, #members, #hashrate") == ["", "Not available", "Not available"]
    assert browser.texts(".health .badge") == ["OK", "OK", "OK", "failing"]
    server.stop()
    browser.expect("#notice", "not answering")
    assert browser.texts(".health .badge") == ["unknown"] * 4
