"""A block's way to the daemons, and the rounds that it closes."""
import contextlib
import json
import os
import socket
import threading
from decimal import Decimal

import pytest

from harness import run, wait_for
from miners import Miner, V1Miner, word
from mock_daemon import add_cryptonote_job

DOWN = {"code": -28, "message": "warming up"}


def expect_rounds(redis, expected):
    """Counts of shares by miner, under a height or None for the open round."""
    def stored():
        keys = redis("keys", "assay:{main}:round") + redis("keys", "assay:{main}:round:*")
        return {int(key.split(":")[3]) if key.count(":") == 3 else None:
                {miner: Decimal(work) * 10**12 for miner, work in redis.hash(key).items()}
                for key in keys}
    try:
        wait_for(lambda: stored() == expected, 20)
    except AssertionError:
        assert stored() == expected
    assert Decimal(redis("get", "assay:{main}:round_work")[0]) * 10**12 == sum(
        expected.get(None, {}).values())


def withheld(server):
    done = run("blocks", "--config", server.config_path, "--json")
    assert done.returncode == 0, done.stderr
    return {block["id"]: block["chain_state"] for block in json.loads(done.stdout)["blocks"]}


def decide(server, word, block):
    done = run("blocks", "--config", server.config_path, "--" + word, block)
    assert done.returncode == 0, done.stderr


def find_and_move_on(miner):
    job, block = miner.job, miner.find_block()
    if miner.job is job:
        miner.wait_for_job()
    return block


@pytest.mark.threads
def test_a_block_goes_to_every_daemon_and_closes_the_round(mocks, serve_mocks, redis):
    slow, quick = mocks(2)
    slow.faults["submitblock"] = "hang"
    server = serve_mocks([slow, quick], confirmations=2)
    alice, bob = V1Miner(server.port, "addrA.rig"), V1Miner(server.port, "addrB")
    bob.earn(3)
    block = alice.find_block()
    stored = redis.expect_block(block, "pending")
    assert (stored["miner"], stored["worker"], stored["height"]) == ("addrA", "rig", "20")
    assert stored["reward"] == str(2**53 + 1) and quick.blocks == [block]
    bob.wait_for_job()
    bob.earn(2)
    expect_rounds(redis, {20: {"addrA": 1, "addrB": 3}, None: {"addrB": 2}})
    slow.faults.clear()
    wait_for(lambda: slow.blocks == [block])
    quick.grow()
    assert redis.expect_block(block, "confirmed")["round_work"] == "0.000000000004"
    assert redis("zcard", "assay:{main}:rounds") == ["0"]
    wait_for(lambda: not list(server.journal.parent.glob("blocks/*/*")))


def test_a_block_waits_for_neither_the_journal_nor_redis(mocks, serve_mocks, redis, faults):
    daemon, = mocks(1)
    miner = V1Miner(serve_mocks([daemon], env=faults.env).port, "addrA")
    faults.on("sync-stalls")
    redis.stop()
    shares = [miner.pick(False), miner.pick(True)]
    miner.send(b"".join(miner.line("mining.submit", share) for share in shares))
    block, = wait_for(lambda: daemon.blocks)
    faults.off("sync-stalls")
    redis.start()
    redis.expect_block(block, "pending")
    expect_rounds(redis, {20: {"addrA": 2}})


def test_a_block_is_sent_again_across_a_restart(mocks, serve_mocks, redis):
    daemon, = mocks(1)
    daemon.faults["submitblock"] = DOWN
    server = serve_mocks([daemon], confirmations=2)
    block = V1Miner(server.port, "addrA").find_block()
    wait_for(lambda: daemon.count("submitblock") >= 2)
    server.kill()
    assert not redis.block(block)
    daemon.faults.clear()
    server.start()
    assert redis.expect_block(block, "pending")["answer"] == "OK"
    server.stop()
    daemon.grow()
    server.start()
    assert redis.expect_block(block, "confirmed")["answer"] == "OK"
    expect_rounds(redis, {20: {"addrA": 1}})


def test_a_refused_block_is_recorded_and_closes_no_round(mocks, serve_mocks, redis):
    daemon, = mocks(1)
    daemon.answer = "bad-txnmrklroot"
    block = V1Miner(serve_mocks([daemon], confirmations=1).port, "addrA").find_block()
    assert redis.expect_block(block, "refused")["answer"] == "bad-txnmrklroot"
    daemon.grow()
    wait_for(lambda: redis.block(block)["settled"] == "1")
    assert redis.block(block)["state"] == "refused" and daemon.blocks == [block]
    expect_rounds(redis, {None: {"addrA": 1}})


@pytest.mark.parametrize("winner", [0, 1, None])
def test_rivals_at_one_height_lose_no_work(mocks, serve_mocks, redis, winner):
    daemon, = mocks(1)
    daemon.adopts = False
    miners = [V1Miner(serve_mocks([daemon], node=node, confirmations=3).port, name)
              for node, name in enumerate(["addrA", "addrB"])]
    blocks = [miner.find_block() for miner in miners]
    miners[0].earn(2)
    first_round = {"addrA": 3, "addrB": 1}
    for block in blocks:
        redis.expect_block(block, "pending")
    expect_rounds(redis, {20: first_round})

    daemon.chain = daemon.chain + [os.urandom(32).hex() if winner is None else blocks[winner]]
    daemon.adopts = True
    miners[1].wait_for_job()
    miners[1].find_block()
    expect_rounds(redis, {20: first_round, 21: {"addrB": 1}})
    daemon.grow()
    for place, block in enumerate(blocks):
        redis.expect_block(block, "confirmed" if place == winner else "orphaned")
    expect_rounds(redis, {21: {"addrA": 3, "addrB": 2}} if winner is None
                  else {20: first_round, 21: {"addrB": 1}})


def test_an_orphan_that_the_chain_takes_back_is_confirmed(mocks, serve_mocks, redis):
    daemon, = mocks(1)
    block = V1Miner(serve_mocks([daemon], confirmations=3).port, "addrA").find_block()
    redis.expect_block(block, "pending")
    ours = daemon.chain
    daemon.chain = ours[:-1] + ["11" * 32, "22" * 32]
    redis.expect_block(block, "orphaned")
    daemon.chain = ours + ["33" * 32, "44" * 32]
    redis.expect_block(block, "confirmed")
    expect_rounds(redis, {20: {"addrA": 1}})


@pytest.mark.parametrize("paid", [False, True])
def test_a_backlog_joins_its_round_unless_that_may_be_paid(mocks, serve_mocks, redis, paid):
    daemon, = mocks(1)
    late = serve_mocks([daemon], node=1)
    wait_for(lambda: redis("hget", "assay:node:1", "epoch"))
    redis("hset", "assay:node:1", "epoch", "spoilt")
    late.wait_for_log("is not a number")
    V1Miner(late.port, "addrB").earn(3)
    block = V1Miner(serve_mocks([daemon], node=2, confirmations=2).port, "addrA").find_block()
    redis.expect_block(block, "pending")
    if paid:
        daemon.grow()
        redis.expect_block(block, "confirmed")
    redis("hdel", "assay:node:1", "epoch")
    expect_rounds(redis, {20: {"addrA": 1}, None: {"addrB": 3}} if paid
                  else {20: {"addrA": 1, "addrB": 3}})


def test_lost_blocks_come_back_whole_and_wait_for_the_operator(mocks, serve_mocks, redis):
    daemon, = mocks(1)
    server = serve_mocks([daemon], confirmations=2)
    miner, blocks = V1Miner(server.port, "addrA"), []
    for shares in (1, 2):
        miner.earn(shares)
        blocks.append(find_and_move_on(miner))
    miner.earn(4)
    rounds = {20: {"addrA": 2}, 21: {"addrA": 3}, None: {"addrA": 4}}
    expect_rounds(redis, rounds)
    redis.expect_block(blocks[0], "confirmed")
    redis.expect_block(blocks[1], "pending")
    assert run("blocks", "--config", server.config_path).stdout == "No block is withheld.\n"
    mistake = run("blocks", "--config", server.config_path, "--release", blocks[0])
    assert mistake.returncode == 1 and "is withheld" in mistake.stderr

    for restarts in (False, True):
        if restarts:
            server.kill()
        redis("flushall")
        if restarts:
            server.start()
        expect_rounds(redis, rounds)
        wait_for(lambda: withheld(server) == {blocks[0]: "confirmed", blocks[1]: "pending"})
        assert [redis.block(block)["state"] for block in blocks] == ["withheld"] * 2
        server.wait_for_log(f"block {blocks[0]} at height 20 is withheld")
    assert blocks[0] in run("blocks", "--config", server.config_path).stdout

    decide(server, "dismiss", blocks[0])
    daemon.grow()
    wait_for(lambda: withheld(server) == {blocks[1]: "confirmed"})
    decide(server, "release", blocks[1])
    assert [redis.block(block)["state"] for block in blocks] == ["dismissed", "confirmed"]
    assert withheld(server) == {}
    expect_rounds(redis, rounds)


def test_a_lost_block_that_ends_as_an_orphan_gives_its_work_back(mocks, serve_mocks, redis):
    daemon, = mocks(1)
    server = serve_mocks([daemon], confirmations=2)
    block = V1Miner(server.port, "addrA").find_block()
    redis.expect_block(block, "pending")
    redis("flushall")
    redis.expect_block(block, "withheld")
    daemon.chain = daemon.chain[:-1] + ["11" * 32, "22" * 32]
    expect_rounds(redis, {None: {"addrA": 1}})
    assert redis.block(block)["state"] == "orphaned" and withheld(server) == {}


@pytest.mark.parametrize("first", [0, 1])
def test_rounds_keep_their_bounds_whichever_node_comes_back_first(mocks, serve_mocks, redis, first):
    daemon, = mocks(1)
    servers = [serve_mocks([daemon], node=node, confirmations=1) for node in (1, 2)]
    finder, other = V1Miner(servers[0].port, "addrA"), V1Miner(servers[1].port, "addrB")
    other.earn(2)
    expect_rounds(redis, {None: {"addrB": 2}})
    block = finder.find_block()
    redis.expect_block(block, "confirmed")
    other.wait_for_job()
    other.earn(3)
    rounds = {20: {"addrA": 1, "addrB": 2}, None: {"addrB": 3}}
    expect_rounds(redis, rounds)
    for server in servers:
        server.stop()
    redis("flushall")

    servers[first].start()
    wait_for(lambda: withheld(servers[0]) == {block: ["confirmed", "unknown"][first]})
    if first:
        early = run("blocks", "--config", servers[0].config_path, "--release", block)
        assert early.returncode == 1 and "until its node has sent it again" in early.stderr
    decide(servers[0], "dismiss", block)
    servers[1 - first].start()
    expect_rounds(redis, rounds)
    assert redis.block(block)["state"] == "dismissed"


class Cut(threading.Thread):
    """Passes a node's connections on to Redis, and cuts the first that carries a block."""

    def __init__(self, redis, delivers, then):
        super().__init__(daemon=True)
        self.redis, self.delivers, self.then, self.done = redis, delivers, then, False
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self.listener.getsockname()[1]}/0"
        self.start()

    def run(self):
        while node := self.listener.accept()[0]:
            store = socket.create_connection(("127.0.0.1", self.redis.port))
            for ends in ((node, store), (store, node)):
                threading.Thread(target=self.copy, args=ends, daemon=True).start()

    def copy(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                if not self.done and b"$5\r\nblock\r\n" in data:
                    self.done = True
                    if self.delivers:
                        with socket.create_connection(("127.0.0.1", self.redis.port)) as unheard:
                            unheard.sendall(data)
                            unheard.recv(1)
                    self.then()
                    break
                sink.sendall(data)
            for end in (source, sink):
                end.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("delivers, then, state", [
    (False, "ping", "pending"), (True, "ping", "pending"), (True, "flushall", "withheld"),
    (False, "kill", "pending")])
def test_a_cut_call_needs_the_operator_only_if_redis_loses_data(
        mocks, serve, redis, delivers, then, state):
    cut = Cut(redis, delivers, lambda: server.kill() if then == "kill" else redis(then))
    server = serve(algo="sha256d", port={"difficulty": 1e-12}, redis={"url": cut.url}, source={
        "type": "bitcoind", "urls": [mocks(1)[0].url], "address": "addrpool"})
    block = V1Miner(server.port, "addrA").find_block()
    if then == "kill":
        server.process.wait(30)
        server.start()
    expect_rounds(redis, {20: {"addrA": 1}})
    assert cut.done and redis.block(block)["state"] == state


def test_a_damaged_memo_stops_recording_until_it_is_mended(serve, redis):
    server = serve()
    server.stop()
    memo = server.journal.parent / "memo.json"
    memo.write_text("{")
    Miner(server.start().port).earn(1)
    server.wait_for_log("memo.json is damaged")
    assert redis.totals() == {}
    memo.unlink()
    redis.expect_accepted(1)


def test_a_large_round_from_an_earlier_release_is_closed_whole(mocks, serve_mocks, redis):
    redis("eval", "for i = 1, 9000 do redis.call('HSET', KEYS[1], 'm' .. i, '0.5') end", 1,
          "assay:{main}:round")
    block = V1Miner(serve_mocks(mocks(1)).port, "addrA").find_block()
    redis.expect_block(block, "pending")
    wait_for(lambda: redis("hlen", "assay:{main}:round:20") == ["9001"])
    assert redis.block(block)["round_work"].startswith("4500")
    assert redis("exists", "assay:{main}:round") == ["0"]


def test_a_block_that_is_no_share_still_counts_as_a_block(serve, redis):
    add_cryptonote_job(redis, difficulty=1)
    miner = Miner(serve(source={"type": "redis"}, port={"difficulty": 2**40}).port)
    assert miner.submit(miner.attempts(1)[0]) == "low_difficulty"
    assert redis.candidate()["miner"] == "alice"


@pytest.mark.threads
def test_a_block_overtakes_a_backlog_and_forged_ones_go_nowhere(serve, redis):
    add_cryptonote_job(redis, difficulty=8)
    server = serve(source={"type": "redis"}, cpu_threads=1, max_queue_seconds=0.5)
    miner, forger = Miner(server.port), Miner(server.port, "mallory")
    attempts = wait_for(lambda: (found := miner.attempts(16)) and any(
        word(each["result"]) < 2**61 for each in found) and found)
    attempts.sort(key=lambda each: word(each["result"]))
    assert miner.submit(attempts[-1]) == "accepted"
    assert set(forger.submit_all(forger.forge(3))) == {"bad_hash"}
    assert redis("xlen", "assay:{main}:candidates") == ["0"]

    # Claims of shares, not of blocks, and more than there is room for.
    backlog = [miner.share(miner.fresh_nonce(), "ff" * 32) for _ in range(200)]
    miner.send_shares(backlog + attempts[:1])
    verdicts = miner.verdicts(201)
    assert verdicts[-1] == "accepted" and redis.candidate()["hash"] == attempts[0]["result"]
    order = wait_for(lambda: len(lines := redis.stream()) == 205 and lines)
    last_hashed = max(at for at, line in enumerate(order) if line[1] == "bad_hash")
    assert [line[7] for line in order].index(attempts[0]["nonce"], 4) < last_hashed


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_the_demo_chain_takes_blocks_when_they_are_in_reach(serve, redis, backend):
    server = serve(algo="sha256d", port={"difficulty": 1e-12}, backend=backend, source={
        "type": "demo", "network_difficulty": 1e-9, "confirmations": 1})
    miner = V1Miner(server.port)
    redis.expect_block(miner.find_block(), "confirmed")
    assert f"{int(miner.job[6], 16):x}" == "203b9a8e"
