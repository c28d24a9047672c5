"""PROXY headers, TLS, reloading and draining."""
import json
import os
import select
import signal
import socket
import ssl
import time

import pytest

from front import connect, make_certificate, proxy_header
from harness import make_config, run, wait_for
from miners import Client, Miner, V1Miner
from web import HTTP, TOKEN, Web


def v1_port(**more):
    return {"algo": "sha256d", "port": {"difficulty": 1e-12, **more}}


def journal_of(server):
    return b"".join(segment.read_bytes() for segment in server.segments())


def is_hung_up_on(client):
    try:
        return client.message() is None
    except (ConnectionError, ssl.SSLError):
        return True


def reload(server, words="reloaded "):
    before = server.log().count(words)
    server.config_path.write_text(json.dumps(server.config))
    server.process.send_signal(signal.SIGHUP)
    wait_for(lambda: server.log().count(words) > before)


def test_a_listed_balancer_names_the_miner(serve):
    server = serve(**v1_port(proxy_from=["127.0.0.1/32"]))
    for number, version in enumerate([1, 2]):
        V1Miner(connect(server.port, proxy_header(f"192.0.2.{number}", version))).earn(1)
        header = proxy_header(f"2001:db8::{number + 1}", version)
        socket = connect(server.port, header[:9])
        time.sleep(0.05)
        socket.sendall(header[9:])
        V1Miner(socket).earn(1)
    for address in ["192.0.2.0", "192.0.2.1", "[2001:db8::1]", "[2001:db8::2]"]:
        assert f"{address}:4000".encode() in journal_of(server)

    headless = V1Miner(server.port, greet=False)
    headless.send(headless.line("mining.subscribe", []))
    assert is_hung_up_on(headless)
    server.wait_for_log("sent no sound PROXY header")


def test_a_header_from_anyone_else_is_junk(serve):
    server = serve(**v1_port(proxy_from=["127.0.0.1/32"]))
    liar = V1Miner(connect(server.port, proxy_header("192.0.2.9"), source="127.0.0.2"), greet=False)
    assert "Malformed" in liar.reply()["error"][1]
    liar.greet()
    liar.earn(1)
    assert b"127.0.0.2:" in journal_of(server) and b"192.0.2.9" not in journal_of(server)


def test_the_limit_for_an_address_is_the_miners_not_the_balancers(serve):
    server = serve(**v1_port(proxy_from=["127.0.0.1"]), max_connections_per_address=2,
                   never_ban=["192.0.2.128/25"])
    hosts = ["192.0.2.1", "2001:db8::1", "192.0.2.1", "2001:db8::2"] + ["192.0.2.200"] * 3
    miners = [V1Miner(connect(server.port, proxy_header(host))) for host in hosts]
    miners += [V1Miner(connect(server.port, b"PROXY UNKNOWN\r\n")) for _ in range(3)]
    for host in ["192.0.2.1", "2001:db8::3"]:
        assert is_hung_up_on(Client(connect(server.port, proxy_header(host))))
    miners[0].close()

    def gets_in():
        client = Client(connect(server.port, proxy_header("192.0.2.1") + b"{}\n"))
        return not is_hung_up_on(client)
    wait_for(gets_in)


@pytest.mark.threads
def test_tls_carries_both_dialects_behind_a_balancer_or_not(serve, redis, tmp_path):
    tls = make_certificate(tmp_path, "pool")
    server = serve(port={"tls": tls}, more_pools={"v1": v1_port(tls=tls, proxy_from=["127.0.0.1"])})
    Miner(connect(server.port, tls=tls)).earn(2)
    miner = V1Miner(connect(server.ports[1], proxy_header("192.0.2.1", 2), tls))
    miner.earn(3000)
    plain = Miner(server.port, None)
    plain.send(plain.line("login", {"login": "alice"}))
    assert b"{" not in plain.lines.read()

    shares = [miner.share() for _ in range(200)]
    miner.send(b"".join(miner.line("mining.submit", share) for share in shares))
    miner.reply()
    server.stop()
    assert [miner.reply()["result"] for _ in shares[1:]] == [True] * 199
    assert miner.message()["method"] == "client.reconnect" and miner.message() is None
    assert redis.totals("v1")["accepted"] == "3200"


def test_over_tls_a_share_is_stale_from_the_next_block_on(mocks, serve, tmp_path):
    daemon, tls = mocks(1)[0], make_certificate(tmp_path, "pool")
    daemon.extra["bits"] = "1d00ffff"
    server = serve(**v1_port(tls=tls), source={"type": "bitcoind", "urls": [daemon.url],
                                               "address": "addr", "poll_seconds": 0.02})
    miner = V1Miner(connect(server.port, tls=tls), "addr1")
    for _ in range(3):
        miner.earn(50)
        late = miner.share()
        daemon.grow()
        miner.wait_for_job()
        assert miner.submit(late) == "stale"


@pytest.mark.threads
def test_a_reload_changes_what_it_can_and_keeps_miners(serve, tmp_path):
    tls = make_certificate(tmp_path, "old")
    server = serve(**v1_port(tls=tls))
    miner = V1Miner(connect(server.port, tls=tls, name="old"))
    make_certificate(tmp_path, "new")
    server.config["pools"][0]["ports"][0]["difficulty"] = 2e-12
    server.config["loops"] = 3
    reload(server)
    assert "changes in these take a restart: loops\n" in server.log()
    assert V1Miner(connect(server.port, tls=tls, name="new")).difficulty * 10**12 == 2
    miner.earn(1)

    (tmp_path / "key.pem").write_text("spoilt")
    server.config["pools"][0]["ports"][0]["difficulty"] = 3e-12
    reload(server, "not reloaded")
    assert "ports[0].tls: cannot use" in server.log()
    assert V1Miner(connect(server.port, tls=tls, name="new")).difficulty * 10**12 == 2
    miner.earn(1)


def test_a_key_that_is_not_the_certificates_is_named(tmp_path):
    (tmp_path / "other").mkdir()
    tls = make_certificate(tmp_path, "pool")
    for change, words in [({"key": make_certificate(tmp_path / "other", "x")["key"]}, "mismatch"),
                          ({"certificate": str(tmp_path / "none")}, "No such file")]:
        (tmp_path / "config").write_text(json.dumps(
            make_config(tmp_path, "redis://127.0.0.1", port={"tls": {**tls, **change}})))
        done = run("check", "--config", tmp_path / "config")
        assert done.returncode == 1 and words in done.stderr


@pytest.mark.threads
def test_draining_turns_readiness_off_and_lets_miners_go_in_turn(serve):
    server = serve(**v1_port(), drain_seconds=4, http=HTTP)
    web = Web(server)
    miners = [V1Miner(server.port) for _ in range(40)]
    assert web.request("/readyz").status == 200
    server.process.send_signal(signal.SIGUSR1)
    server.wait_for_log("draining")
    assert web.request("/readyz").status == 503 and web.request("/healthz").status == 200

    def gone():
        return select.select([miner.socket for miner in miners], [], [], 0)[0]
    counts = set()
    wait_for(lambda: counts.add(len(gone())) or len(miners) in counts)
    assert len(counts) > 2
    assert all(miner.message()["method"] == "client.reconnect" for miner in miners)
    assert is_hung_up_on(Client(server.port))

    server.process.send_signal(signal.SIGUSR2)
    server.wait_for_log("no longer draining")
    assert web.request("/readyz").status == 200
    V1Miner(server.port).earn(1)


def test_systemd_is_told_of_each_state_and_tokens_are_reloaded(serve):
    name = f"assay-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("\0" + name)
        manager.settimeout(60)
        server = serve(env={"NOTIFY_SOCKET": "@" + name}, http=dict(HTTP))
        assert manager.recv(100) == b"READY=1"
        server.config["http"]["admin_token"] = TOKEN[::-1]
        server.config_path.write_text(json.dumps(server.config))
        server.process.send_signal(signal.SIGHUP)
        assert [manager.recv(100), manager.recv(100)] == [b"RELOADING=1", b"READY=1"]
        assert "restart" not in server.log()
        assert Web(server)("/api/bans", 401, token=TOKEN)
        assert Web(server)("/api/bans", token=TOKEN[::-1]) == {"bans": []}
        server.stop()
        assert manager.recv(100) == b"STOPPING=1"


def test_a_reload_keeps_the_loops_when_the_usable_cores_change(serve):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        server = serve(without=["loops"], algo="sha256d", port={"difficulty": 1e-12})
    finally:
        os.sched_setaffinity(0, cores)
    miner = V1Miner(server.port)
    os.sched_setaffinity(server.process.pid, cores)
    server.config["pools"][0]["ports"][0].update(difficulty=2e-12, min_difficulty=2e-12)
    server.config_path.write_text(json.dumps(server.config))
    server.process.send_signal(signal.SIGHUP)
    miner.wait_for_job()
    assert float(miner.difficulty) == 2e-12
    for _ in range(4):
        V1Miner(server.port).earn(1)
