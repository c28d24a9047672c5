"""Hashing for another stratum server: POST /api/verify and MoneroOcean's protocol."""
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import run, vectors, wait_for
from miners import Miner
from web import HTTP, TOKEN, Web

CALLERS_TOKEN = "for-the-other-stratum-server"
NO_POOLS = ("pools", "node", "redis")


def body_of(lines):
    return "".join(json.dumps(line) + "\n" for line in lines)


def post(web, body, **options):
    return web.request("/api/verify", "POST", body=body, **options)


def verify(web, lines, **options):
    response = post(web, body_of(lines), **options)
    assert response.status == 200, response.text
    return [json.loads(line) for line in response.text.splitlines()]


def hashes(lines):
    return [{"hash": line["hash"]} for line in lines]


def begin_upload(web, length):
    caller = socket.create_connection(("127.0.0.1", web.port), timeout=60)
    caller.sendall(b"POST /api/verify HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\n"
                   b"Content-Length: %d\r\n\r\n" % length)
    return caller, caller.recv(1000).decode()


@pytest.mark.threads
def test_it_answers_as_assay_hash_does_beside_a_pool(serve):
    server = serve(http=HTTP)
    web, good = Web(server), vectors("sha256d")[:3] + vectors("cn-pico")[:2] + vectors("skein")[:3]
    body = "\ufeff" + body_of(good[::2] + [{"algo": "x", "input": ""}] + good[1::2]) + "\r\n{\n"
    body += json.dumps({**good[0], "target": "f" * 16})
    answer = post(web, body.encode()).text
    assert answer == run("hash", stdin=body).stdout and answer.count('"hash"') == 9
    assert post(web, iter([body[:70].encode(), body[70:].encode()])).text == answer  # chunked
    assert post(web, "").text == ""
    with ThreadPoolExecutor(8) as callers:
        answers = [callers.submit(verify, web, good[n:]) for n in range(8)]
        Miner(server.port).earn(1)
        assert [each.result() for each in answers] == [hashes(good[n:]) for n in range(8)]


def test_a_stop_answers_every_line(serve):
    server = serve(http=HTTP, cpu_threads=1, max_queue_seconds=0.1)
    web, line = Web(server), vectors("cn-0")[0]
    with ThreadPoolExecutor() as caller:
        answers = caller.submit(verify, web, [line] * 1500)
        wait_for(lambda: web("/api/node")["engines"][0]["hashed"])
        server.stop()
    assert answers.result()[0] == {"hash": line["hash"]} and "error" in answers.result()[1499]


def test_a_node_may_have_no_pools(serve):
    server = serve(http=HTTP, verify={"algos": ["cn-pico"]}, without=NO_POOLS,
                   max_queue_seconds=0.01)
    web, lines = Web(server), vectors("cn-pico")
    assert verify(web, lines) == hashes(lines)
    assert web("/api/node")["engines"][0]["hashed"] == len(lines)
    assert web.metrics()["assay_ready"] == 1 and web("/api/pools") == {"pools": []}
    assert "has no pools" in run("stats", "--config", server.config_path).stderr
    assert not server.journal.exists()


def test_only_a_caller_on_loopback_needs_no_token(serve):
    web, lines = Web(serve(node=3, http=HTTP)), vectors("sha256d")[:1]
    for name in "Forwarded", "X-Forwarded-For", "Origin":
        assert post(web, body_of(lines), headers={name: "x"}).status == 401
    web = Web(serve(http=HTTP, verify={"token": CALLERS_TOKEN}))
    for token in TOKEN, CALLERS_TOKEN:
        assert verify(web, lines, headers={"Origin": "x"}, token=token) == hashes(lines)
    for token in None, TOKEN[1:]:
        assert post(web, body_of(lines), token=token).status == 401
    assert web("/api/bans", 401, token=CALLERS_TOKEN)
    assert web.request("/api/verify").getheader("Allow") == "POST"

    exposed = Web(serve(node=2, http={"listen": "0.0.0.0:0"}))
    assert "verify.token" in exposed("/api/verify", 401, method="POST", body="x" * 1000000)["error"]


def test_too_much_gets_413_or_429(serve):
    web = Web(serve(http=HTTP, cpu_threads=1))
    slow, seeded = vectors("cn-double")[0], vectors("rx-0")[0]
    for body, says in [(" " * (17 << 20), "16777216 bytes"),
                       (iter([b" " * (1 << 20)] * 17), "16777216 bytes"),
                       ("1\n" * 65537, "65536 lines"),
                       (body_of([{"algo": slow["algo"], "input": slow["input"]}] * 20000),
                        "60 sec"),
                       (body_of({**seeded, "seed_hash": f"{n:064x}"} for n in range(5)), "4 Rand")]:
        assert says in web("/api/verify", 413, method="POST", body=body)["error"]
    assert " 413 " in begin_upload(web, 1 << 40)[1]
    assert web("/api/node")["engines"][0]["hashed"] == 0

    for count, length in (4, 16 << 20), (192, 1):
        holders = [begin_upload(web, length) for _ in range(count)]
        assert all(" 100 " in said for _, said in holders)
        refused = post(web, "{}")
        assert (refused.status, refused.getheader("Retry-After")) == (429, "1")
        assert web.request("/readyz").status == 200
        for caller, _ in holders:
            caller.shutdown(socket.SHUT_WR)
            caller.makefile("rb").read()
        wait_for(lambda: post(web, " " * (16 << 20)).status == 200)


@pytest.mark.plain
def test_seeds_cannot_be_rebuilt_without_limit(serve):
    server = serve(http=HTTP)
    web, known = Web(server), vectors("rx-0")[0]
    others = [{**known, "seed_hash": f"{n:064x}"} for n in range(1, 5)]
    assert verify(web, (others[:3] + [known]) * 2)[3::4] == hashes([known] * 2)
    refused = post(web, body_of(others[3:]))
    assert refused.status == 429 and 0 < int(refused.getheader("Retry-After")) <= 60
    assert verify(web, [known]) == hashes([known])
    assert server.log().count("ready in light mode") == 4


@pytest.mark.threads
def test_moneroocean_gets_one_line_and_the_end(serve):
    assert "MoneroOcean" not in serve(node=2).log()
    server = serve(verify={"algos": [], "moneroocean": {"listen": "127.0.0.1:0"}}, without=NO_POOLS,
                   http={"enabled": False})
    address = "127.0.0.1", int(re.search(r"MoneroOcean pools at \S+:(\d+)", server.log())[1])

    def ask(text):
        with socket.create_connection(address, timeout=60) as caller:
            caller.sendall(text[:9].encode())
            caller.sendall(text[9:].encode() + b"\n")
            return json.loads(caller.makefile().read())
    silent = socket.create_connection(address, timeout=60)
    lines = vectors("cn-r")[:2] + vectors("cn-pico")[:4]
    requests = [json.dumps({"algo": line["algo"], "blob": line["input"],
                            "height": line.get("height")}) for line in lines]
    with ThreadPoolExecutor(6) as callers:
        assert list(callers.map(ask, requests)) == [{"result": line["hash"]} for line in lines]
    for request, says in [('{"algo":"kawpow","blob":"00"}', "unknown algo"),
                          ('{"algo":"cn/0","input":"00"}', "algo and blob"),
                          ("[1, 2, 3, 4, 5]", "algo and blob")]:
        assert says in ask(request)["error"]
    server.stop()
    assert silent.recv(1) == b""


@pytest.mark.parametrize("members, says", [
    ({"verify": {}}, "verify.algos: is missing"),
    ({"verify": {"algos": ["cn/9"]}}, "verify.algos: entry 1 must name"),
    ({"verify": {"algos": [], "token": "short"}}, "verify.token: must be 16"),
    ({"verify": {"algos": []}, "http": {"enabled": False}}, "no port to serve on"),
    ({"verify": {"algos": [], "moneroocean": {"listen": "0.0.0.0:2222"}}}, "allow: must list")])
def test_config_mistakes(tmp_path, members, says):
    path = tmp_path / "assay.json"
    path.write_text(json.dumps({"data_dir": str(tmp_path), **members}))
    done = run("check", "--config", path)
    assert done.returncode == 1 and says in done.stderr
