"""Floods, and the limits that hold them. Each address in 127/8 is a source of its own."""
import contextlib
import signal
import socket

import pytest

from front import connect
from harness import wait_for
from miners import Client, Miner, V1Miner, v1_verdict, verdict, word
from web import HTTP, Web

NO_EXEMPTIONS = {"never_ban": [], "bans": {"strikes": 0}, "http": HTTP, "cpu_threads": 1}


def join(server, source):
    return Miner(connect(server.port, source=source))


def forgeries_hashed(server):
    return Web(server).metrics()['assay_shares_total{pool="main",verdict="bad_hash"}']


def start_flood(server, sources, each):
    forgers = [join(server, source) for source in sources]
    for number, forger in enumerate(forgers):
        forger.send_shares(forger.forge(each, ["00", "ff"][number % 2] * 32))
    wait_for(lambda: forgeries_hashed(server))


@pytest.mark.threads
@pytest.mark.parametrize("never_ban", [[], ["127.0.0.0/8"]])
def test_forged_shares_do_not_get_ahead_of_honest_ones(serve, never_ban):
    server = serve(algo="cn-pico", **{**NO_EXEMPTIONS, "never_ban": never_ban})
    veteran, newcomer = join(server, "127.0.0.2"), join(server, "127.0.0.3")
    veteran.earn(1)
    honest = [(miner, miner.mine(20)) for miner in (veteran, newcomer)]
    start_flood(server, ["127.0.0.2"] * 5 + ["127.0.0.4"] * 5, 300)
    before = forgeries_hashed(server)
    for miner, shares in honest:
        assert miner.submit_all(shares) == ["accepted"] * 20
    assert forgeries_hashed(server) - before < 500
    assert Web(server)("/api/node")["engines"][0]["pending"] < 100
    server.kill()  # a stop would judge the rest


def test_a_good_share_buys_only_a_few_forged_ones(serve):
    server = serve(**NO_EXEMPTIONS)
    forger = join(server, "127.0.0.2")
    forger.earn(1)
    forger.send_shares(forger.forge(300, "ff" * 32))
    assert verdict(forger.reply()) == "bad_hash"
    assert Web(server)("/api/node")["engines"][0]["pending"] < 30
    server.kill()


def test_a_share_that_waits_too_long_for_its_turn_is_busy_and_can_be_sent_again(serve):
    server = serve(max_queue_seconds=0.1, **NO_EXEMPTIONS)
    neighbour = join(server, "127.0.0.2")
    share, = neighbour.mine(1)
    forgers = [join(server, "127.0.0.2") for _ in range(100)]
    for forger in forgers:
        forger.send_shares(forger.forge(1))
    assert {forger.verdicts(1)[0] for forger in forgers} == {"bad_hash", "busy"}
    wait_for(lambda: neighbour.submit(share) == "accepted")
    assert neighbour.submit(share) == "duplicate"


def test_500_valid_submits_in_one_write_are_all_accepted(serve, redis):
    server = serve(algo="cn-pico", never_ban=[],
                   more_pools={"v1": {"algo": "sha256d", "port": {"difficulty": 1e-12}}})
    Miner(server.port).earn(500)
    V1Miner(server.ports[1]).earn(500)
    redis.expect_accepted(500)


def test_without_descriptors_redis_daemons_and_health_checks_still_work(serve, redis, mocks):
    daemon, = mocks(1)
    server = serve(algo="sha256d", port={"difficulty": 1e-12}, http=HTTP, limits=["--nofile=256"],
                   source={"type": "bitcoind", "urls": [daemon.url], "address": "addrpool"})
    miner = V1Miner(server.port, "addrminer")
    crowd = [Client(server.port) for _ in range(300)]
    assert crowd[-1].message() is None
    server.wait_for_log("refusing connections")
    redis("client", "kill", "type", "normal")
    redis.expect_block(miner.find_block(), "pending")
    assert Web(server).request("/readyz").status == 200
    assert Web(server)("/api/pools/main")["accepted"] == 1


@pytest.mark.plain
def test_input_past_each_limit_is_refused_under_a_memory_cap(serve):
    server = serve(algo="sha256d", port={"difficulty": 1e-12}, http=HTTP, cpu_threads=1,
                   limits=[f"--data={400 << 20}"], env={"MALLOC_ARENA_MAX": "2"})
    miner = V1Miner(server.port)
    for line in b"[" * 16000, b'{"id":1,"params":' + b"[" * 8000 + b"]" * 8000 + b"}":
        miner.send(line + b"\n")
        assert v1_verdict(miner.reply()) == "malformed"
    for name in "m" * 256, "m." + "w" * 65, "m" * 16000:
        assert v1_verdict(miner.call("mining.authorize", [name, "x"])) != "accepted"
    endless = b"x" * (1 << 20)
    post = b"POST /api/verify HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\nffffffff\r\n"
    for port, head in [(server.port, b""), (Web(server).port, b"GET /"), (Web(server).port, post)]:
        with contextlib.closing(connect(port, head)) as sender, pytest.raises(ConnectionError):
            for _ in range(100_000):
                sender.sendall(endless)
    miner.earn(1)


def test_silent_slow_and_deaf_clients_are_timed_out(serve, faults):
    server = serve(env=faults.env, loops=1)
    silent, slow = Client(server.port), Client(server.port)
    idle, deaf, lively = (Miner(server.port) for _ in range(3))
    deaf.socket.settimeout(1)
    with pytest.raises(socket.timeout):
        for _ in range(1000):
            deaf.send(deaf.line("getjob", {"id": deaf.session}) * 1000)

    def pass_time(seconds):
        faults.set("time-has-passed", seconds)
        assert lively.call("keepalived", {"id": lively.session})["error"] is None

    pass_time(15)
    slow.send(b'{"id":1,')
    pass_time(31)
    assert silent.message() is None and slow.message() is None
    assert idle.call("keepalived", {"id": idle.session})["error"] is None
    pass_time(600)
    pass_time(1000)
    assert idle.reply() is None
    wait_for(lambda: deaf.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
    pass_time(1001)
    server.kill()  # the kernel would end its timed waits by the real clock


def test_one_http_client_leaves_room_for_health_checks(serve):
    port = Web(serve(http=HTTP)).port
    crowd = [connect(port, source="127.0.0.2") for _ in range(300)]
    assert crowd[-1].recv(1) == b""
    assert connect(port, b"GET /readyz HTTP/1.0\r\n\r\n").recv(100).split()[1] == b"200"


@pytest.fixture
def serve_blocks(serve):
    def start(**options):
        return serve(algo="cn-pico", source={"type": "demo", "network_difficulty": 8},
                     **NO_EXEMPTIONS, **options)
    return start


def find(miner, count, blocks=False):
    found = []
    while len(found) < count:
        found += [each for each in miner.attempts(count + 16)
                  if (word(each["result"]) < 2**61) == blocks]
    return found[:count]


def forgeries_ahead_of(share, redis, total):
    order = wait_for(lambda: len(lines := redis.stream()) >= total and lines)
    at = [(line[1], line[7]) for line in order].index(("accepted", share["nonce"]))
    return [line[1] for line in order[:at]].count("bad_hash")


def test_one_source_has_one_place_among_the_claims_to_a_block(serve_blocks, redis):
    server = serve_blocks()
    honest, *forgers = (join(server, "127.0.0.2" if n else "127.0.0.3") for n in range(41))
    for miner in honest, *forgers:
        assert miner.submit(*find(miner, 1)) == "accepted"
    honest.next_nonce = 1000  # no other miner's share has such a nonce
    block, = find(honest, 1, blocks=True)
    server.process.send_signal(signal.SIGSTOP)
    for forger in forgers:
        forger.send_shares(forger.forge(1))
    honest.send_shares([block])
    server.process.send_signal(signal.SIGCONT)
    assert forgeries_ahead_of(block, redis, 82) < 20


def test_a_newcomers_block_does_not_wait_in_a_flood_from_many_sources(serve_blocks):
    server = serve_blocks(max_queue_seconds=0.01)
    newcomer = join(server, "127.0.0.3")
    block, = find(newcomer, 1, blocks=True)
    for forger in (forgers := [join(server, f"127.0.1.{n}") for n in range(1, 101)]):
        forger.send_shares(forger.forge(15, "ff" * 32))
    assert forgers[0].reply() and newcomer.submit(block) == "accepted"
    server.kill()


def test_one_bad_hash_does_not_cost_a_miner_the_way_for_blocks(serve_blocks, redis):
    miner = join(serve_blocks(), "127.0.0.2")
    assert miner.submit(*miner.forge(1, "ff" * 32)) == "bad_hash"
    assert set(miner.submit_all(find(miner, 40))) == {"accepted"}
    block, = find(miner, 1, blocks=True)
    assert miner.submit_all(miner.forge(100, "ff" * 32) + [block])[-1] == "accepted"
    assert forgeries_ahead_of(block, redis, 142) < 50
