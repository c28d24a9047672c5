"""The examples in deploy/, held to their own tools and to a real server."""
import contextlib
import json
import re
import subprocess

import pytest

from front import connect
from harness import ROOT, free_port, run, wait_for
from miners import Miner
from web import HTTP, TOKEN, Web

pytestmark = pytest.mark.plain
DEPLOY = ROOT / "deploy"


def succeeds(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name, source", [
    *((f"examples/{source}", source) for source in ["demo", "monerod", "bitcoind", "redis"]),
    ("docker/config/assay", "demo")])
def test_an_example_config_passes(name, source):
    path = DEPLOY / f"{name}.json"
    done = run("check", "--config", path)
    assert done.returncode == 0, done.stderr
    assert json.loads(path.read_text())["pools"][0]["source"]["type"] == source


def test_a_miner_keeps_its_address_through_the_haproxy_file(serve, tmp_path):
    succeeds("haproxy", "-c", "-f", DEPLOY / "haproxy.cfg")
    server = serve(http=HTTP, port={"proxy_from": ["127.0.0.1/32"]})
    web, port = Web(server), free_port()
    text = (DEPLOY / "haproxy.cfg").read_text()
    for pattern, here in [(r"^ +(user|group|log /dev|maxconn).*", ""),
                          (r"bind :3333", f"bind 127.0.0.1:{port}"),
                          (r"check port 8080", f"check port {web.port}"),
                          (r"inter 2s", "inter 50ms"),
                          (r"(server \w+) [\d.:]+", rf"\1 127.0.0.1:{server.port}")]:
        text, count = re.subn(pattern, here, text, flags=re.M)
        assert count, pattern
    (tmp_path / "haproxy.cfg").write_text(text)
    log = tmp_path / "haproxy.log"
    with log.open("w") as file:
        haproxy = subprocess.Popen(["haproxy", "-db", "-f", tmp_path / "haproxy.cfg"], stderr=file)
    try:
        Miner(wait_for(lambda: connect_from("127.0.0.9", port), 10)).earn(1)
        web.await_shares(1)
        worker = web.request("/api/pools/main/miners/alice/workers/default", token=TOKEN)
        assert "127.0.0.9" in worker.text
        wait_for(lambda: "Layer7 check passed" in log.read_text(), 10)
    finally:
        haproxy.kill()
        haproxy.wait()


def connect_from(source, port):
    with contextlib.suppress(ConnectionRefusedError):
        return connect(port, source=source)


def test_prometheus_takes_its_files_and_each_alert_fires():
    folder = DEPLOY / "prometheus"
    succeeds("promtool", "check", "config", folder / "prometheus.yml")
    succeeds("promtool", "test", "rules", folder / "alerts_test.yml")
    for alert in re.findall(r"alert: (\w+)", (folder / "alerts.yml").read_text()):
        assert f'"{alert}"' in (folder / "alerts_test.yml").read_text()


def test_the_grafana_queries_are_promql(tmp_path):
    panels = json.loads((DEPLOY / "grafana.json").read_text())["panels"]
    rules = [{"record": f"panel:{panel['id']}{target['refId']}",
              "expr": target["expr"].replace("$__rate_interval", "1m")}
             for panel in panels for target in panel["targets"]]
    assert rules
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    succeeds("promtool", "check", "rules", tmp_path / "rules.yml")


def test_alerts_and_panels_ask_only_for_what_is_served(serve):
    served = {}
    for series in Web(serve(http=HTTP)).metrics():
        pairs = served.setdefault(series.partition("{")[0], set())
        pairs.update(re.findall(r'(\w+)="(.*?)"', series))
    rules = (DEPLOY / "prometheus/alerts.yml").read_text().split("- alert:")[1:]
    dashboard = json.loads((DEPLOY / "grafana.json").read_text())
    queries = [each["query"] for each in dashboard["templating"]["list"]]
    queries += [each["expr"] + each["legendFormat"]
                for panel in dashboard["panels"] for each in panel["targets"]]
    uses = [(name, text) for text in rules + queries for name in re.findall(r"assay_\w+", text)]
    assert len(uses) > len(rules)
    for name, text in uses:
        assert name in served, text
        labels = re.findall(r"\{\{ ?(?:\$labels\.)?(\w+)", text) + re.findall(r'(\w+)[=!~]+"', text)
        assert set(labels) <= {"instance", *(label for label, _ in served[name])}, text
        for verdicts in re.findall(r'verdict[=!~]+"(.*?)"', text):
            assert {("verdict", each) for each in verdicts.split("|")} <= served[name], text


def test_the_runbook_has_an_entry_for_each_alert():
    alerts = re.findall(r"alert: (\w+)", (ROOT / "deploy/prometheus/alerts.yml").read_text())
    assert alerts == re.findall(r"^## (\w+)", (ROOT / "docs/runbook.md").read_text(), re.M)
