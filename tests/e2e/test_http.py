"""The HTTP server: its contract, health checks, metrics, limits and logs."""
import json
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from harness import ROOT, make_config, run, wait_for
from miners import Miner, V1Miner
from web import HTTP, TOKEN, Web

OPENAPI = json.loads((ROOT / "docs/openapi.json").read_text())


def resolve(item):
    for name in item.get("$ref", "").split("/")[1:]:
        item = (OPENAPI if name == "components" else item)[name]
    return item


def check_against_openapi(web, template, path, **options):
    (method, operation), = OPENAPI["paths"][template].items()
    response = web.request(path, method.upper(), **options)
    described = operation["responses"]
    content = resolve(described.get(str(response.status), described["default"]))["content"]
    form = content[response.getheader("Content-Type").partition(";")[0]]
    if "schema" in form:
        jsonschema.Draft202012Validator({**OPENAPI, **form["schema"]}).validate(
            json.loads(response.text))
    return response.status


def test_the_server_is_as_its_openapi_file_says(mocks, serve, redis):
    daemon, = mocks(1)
    server = serve(algo="sha256d", port={"difficulty": 1e-12}, http=HTTP, source={
        "type": "bitcoind", "urls": [daemon.url], "address": "addrpool"})
    web, miner = Web(server), V1Miner(server.port, "addrminer.rig")
    miner.find_block()
    assert miner.submit([]) == "malformed"
    wait_for(lambda: (pool := web("/api/pools/main"))["blocks"] and pool["rejected"])
    assert web("/openapi.json") == OPENAPI
    values = {"pool": "main", "miner": "addrminer", "worker": "rig", "prefix": "a", "limit": 100,
              "cursor": 0, "order": "recent", "range": "24h", "reason": "malformed"}
    for template, item in OPENAPI["paths"].items():
        path = template.format(address="192.0.2.1", **values)
        assert check_against_openapi(web, template, path, token=TOKEN) == 200
        assert "s3c" not in (text := web.request(path).text) and TOKEN not in text
        if "get" not in item or "security" in item["get"]:
            continue
        taken = {each["name"] for each in map(resolve, item["get"].get("parameters", []))
                 if each["in"] == "query"}
        for name in values if template.startswith(("/api", "/readyz")) else []:
            value = "1-0-0" if name == "cursor" and "shares" in path else values[name]
            query = f"?{name}={value}" + "&miner=addrminer" * (name == "worker" and name in taken)
            status = check_against_openapi(web, template, path + query)
            assert status == (200 if name in taken else 400), path + query
    routes = re.findall(r'\{"(api/[^"]*)"', (ROOT / "server/http/routes.c").read_text())
    assert {"/" + route for route in routes} == {p for p in OPENAPI["paths"] if "api/" in p}


def test_mistakes_get_clear_answers(serve):
    web = Web(serve(http=HTTP))
    for path, status, says in [
            ("/api/pool", 404, "no such path"), ("/api/pools/other", 404, "no pool other"),
            ("/api/pools/main/miners/bob", 404, "no such miner"),
            ("/api/pools/main/miners/bob/workers/rig", 404, "no such worker"),
            ("/api/pools/main/miners/" + "x" * 256, 400, "1 to 255 bytes"),
            ("/api/pools/main/miners/a%00b", 400, "NUL"), ("/api/pools/%ff", 404, "no pool \\xff"),
            ("/api/pools/main/miners?limit=101", 400, "from 1 to 100"),
            ("/api/pools/main/miners?limit", 400, "from 1 to 100"),
            ("/api/pools/main/miners?cursor=-1", 400, "cursor must be"),
            ("/api/pools/main/shares?cursor=1-2", 400, "cursor must be"),
            ("/api/pools/main/shares?verdict=stale", 400, "it takes: miner worker reason"),
            ("/api/pools/main/blocks?worker=rig", 400, "needs its miner"),
            ("/api/pools/main/history?range=1y", 400, "range must be"),
            ("/api/pools/main/miners/bob/history?range=7d", 400, "24h"),
            ("/a" * 17, 400, "too many parts")]:
        assert says in web(path, status)["error"]
    refused = web.request("/api/pools", "POST", body="{}")
    assert (refused.status, refused.getheader("Allow")) == (405, "GET, HEAD")
    assert web.request("/", "HEAD").status == 200
    assert web.request("/api/pools?" + "x" * 17000).status in (414, 431)
    with socket.create_connection(("127.0.0.1", web.port), timeout=30) as caller:
        caller.sendall(b"POST /api/pools HTTP/1.1\r\nHost: x\r\nContent-Length: 9999999999\r\n\r\n")
        assert caller.recv(100).startswith(b"HTTP/1.1 405")


def test_addresses_need_the_admin_token(serve):
    server, tokenless = serve(http=HTTP), serve(node=2, http={"listen": "127.0.0.1:0"})
    web, miner, path = Web(server), Miner(server.port), "/api/pools/main/miners/alice/workers"
    miner.earn(1)
    web.await_shares(1)
    assert web(path, token=TOKEN)["workers"][0]["address"] == "%s:%d" % miner.socket.getsockname()
    for template in (p for p in OPENAPI["paths"] if not p.startswith(("/api/bans", "/api/verify"))):
        public = web.request(template.format(pool="main", miner="alice", worker="default"))
        assert public.status == 200 and "127.0.0.1" not in public.text
    for wrong in TOKEN[:-1], TOKEN * 2, TOKEN.upper():
        assert "admin_token" in web(path, 401, token=wrong)["error"]
    assert Web(tokenless)(path, 401, token=TOKEN)


@pytest.mark.threads
def test_without_redis_it_says_so_and_stays_ready(serve, redis):
    server = serve(http=HTTP)
    web, miner = Web(server), Miner(server.port)
    assert web.health("redis")["state"] == "ok" and web("/api/pools/main")["accepted"] == 0
    redis.stop()
    miner.earn(3)
    for path in "", "/main", "/main/miners", "/main/miners/alice", "/main/shares", "/main/history":
        assert "Redis" in web("/api/pools" + path, 503)["error"]
    wait_for(lambda: web.health("redis")["state"] == "failing")
    assert web.request("/healthz").status == web.request("/readyz").status == 200
    metrics = web.metrics()
    assert metrics["assay_redis_up"] == 0 and metrics["assay_ready"] == 1
    assert metrics["assay_journal_backlog_bytes"] == server.segments()[0].stat().st_size - 32
    assert any(point["p99_ms"] for point in web("/api/pools/main/latency?range=15m")["points"])
    redis.start()
    wait_for(lambda: web.metrics()["assay_journal_backlog_bytes"] == 0)
    wait_for(lambda: '"accepted":3' in web.request("/api/pools").text)
    assert web.health("redis")["state"] == "ok"


@pytest.mark.threads
def test_requests_that_wait_for_redis_hold_up_no_share_or_health_check(serve, redis):
    server = serve(http=HTTP, algo="sha256d", port={"difficulty": 1e-10})
    web, miner = Web(server), V1Miner(server.port)
    redis.process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(12) as callers:
        waiting = [callers.submit(web, "/api/pools", 503) for _ in range(12)]
        assert web.request("/readyz").status == 200 and miner.submit(miner.share()) == "accepted"
        assert all("no answer in time" in each.result()["error"] for each in waiting)
    redis.process.send_signal(signal.SIGCONT)


def test_a_pool_without_work_is_not_ready_and_blames_its_daemon(mocks, serve):
    daemon, = mocks(1)
    server = serve(algo="sha256d", http=HTTP, more_pools={"other": {}}, source={
        "type": "bitcoind", "urls": [daemon.url], "address": "addrpool", "poll_seconds": 0.02})
    web = Web(server)
    wait_for(lambda: web.request("/readyz").status == 200)
    assert web.health("daemon")["state"] == "ok"
    daemon.faults["all"] = b"<html>"
    wait_for(lambda: web.request("/readyz").status == 503)
    assert web.request("/readyz").text == "pool main has no work\n"
    assert web.request("/readyz?pool=other").status == web.request("/healthz").status == 200
    states = {name: each["state"] for name, each in web("/api/node")["pools"][0]["health"].items()}
    assert states == {"miners": "ok", "daemon": "failing", "engines": "ok", "redis": "ok"}
    metrics = web.metrics()
    assert [value for name, value in metrics.items() if "daemon_up" in name] == [0, 1]
    assert metrics['assay_pool_has_work{pool="main"}'] == 0


@pytest.mark.plain
def test_health_blames_a_device_or_miners_and_metrics_pass_promtool(serve, faults, mocks):
    server = serve(backend="opencl", env=faults.env, http=HTTP, algo="sha256d",
                   port={"difficulty": 1e-12},
                   source={"type": "bitcoind", "urls": [mocks(1)[0].url], "address": "addrpool"})
    web, miner = Web(server), V1Miner(server.port, "addrminer")
    miner.earn(2)
    assert web.health("engines")["state"] == "ok"
    faults.on("device-lies")
    miner.earn(2)
    assert "taken out" in web.health("engines")["summary"] and web.health("miners")["state"] == "ok"
    miner.submit_all([[]] * 6)
    assert web.health("miners") == {"state": "failing", "summary": (
        "1 connected; 60.0% of shares invalid in 5 minutes, most often malformed")}
    assert [value for name, value in web.metrics().items() if "engine_up" in name] == [1, 0]
    checked = subprocess.run(["promtool", "check", "metrics"], input=web.request("/metrics").text,
                             text=True, capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


def test_a_port_in_use_stops_only_a_node_that_asked_for_it(serve):
    logs = [serve(node=node).log() for node in (1, 2)]
    assert all("127.0.0.1:8080" in log for log in logs)
    assert any("going on without it" in log for log in logs)
    taken = Web(serve(node=3, http=HTTP)).port
    refused = serve(node=4, http={"listen": f"127.0.0.1:{taken}"}, wait=False)
    assert refused.process.wait(60) == 1 and "cannot serve HTTP" in refused.log()
    assert "http://" not in serve(node=5, http={**HTTP, "enabled": False}).log()


@pytest.mark.parametrize("members, says", [
    ({"http": {"admin_token": "hunter2"}}, "http.admin_token: must be 16 to 256"),
    ({"http": {"admin_token": "hunter2 and more besides"}}, "without spaces"),
    ({"http": {"listen": "8080"}}, "http.listen: must be an IP address and a port"),
    ({"log": {"level": "debug"}}, 'log.level: must be "info", "warning" or "error"'),
    ({"log": {"format": "xml"}}, 'log.format: must be "text" or "json"')])
def test_config_mistakes(tmp_path, members, says):
    path = tmp_path / "assay.json"
    path.write_text(json.dumps(make_config(tmp_path, "redis://127.0.0.1", **members)))
    done = run("check", "--config", path)
    assert done.returncode == 1 and says in done.stderr and "hunter2" not in done.stderr


def test_logs_as_json_from_a_level_up(serve, redis):
    chatty = serve(http=HTTP, log={"format": "json"})
    lines = [json.loads(line) for line in chatty.log().splitlines()]
    assert {"time": lines[-1]["time"], "level": "info", "message": "node 1 is ready"} in lines
    redis.stop()
    quiet = serve(node=2, wait=False, log={"level": "error"}, data_dir="/dev/null/a\nb")
    assert quiet.process.wait(60) == 1
    assert re.fullmatch(r"\S+Z error cannot \w+ /dev/null.*\n", quiet.log())
