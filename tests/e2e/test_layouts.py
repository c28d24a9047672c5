"""The keys of cryptonote-nodejs-pool and NOMP, read and changed as their own programs do."""
import json
import time
from collections import Counter
from decimal import Decimal

import pytest

from harness import make_config, make_pool, run, wait_for
from miners import Miner, V1Miner, word
from mock_daemon import add_cryptonote_job, add_v1_job
from test_blocks import decide, withheld

CRYPTONOTE = "cryptonote-nodejs-pool"
STRANGER = "ee" * 32


def expect(read, expected):
    try:
        wait_for(lambda: read() == expected, 20)
    except AssertionError:
        assert read() == expected


class Site:
    """A pool with a layout, on a chain that the test moves. Work is counted in shares."""

    def __init__(self, serve, redis):
        self.serve, self.redis, self.chain = serve, redis, {}
        self.announce()

    def start(self, node=1, layout=True):
        return self.serve(node=node, source={"type": "redis", "confirmations": 3},
                          **self.options, **({"layout": self.layout} if layout else {}))

    def announce(self):
        for height, block in self.chain.items():
            self.redis("hset", "assay:{main}:chain", height, block)
        self.add_job(20 + len(self.chain))

    def grow(self, *blocks):
        self.chain.update(enumerate(blocks, 20 + len(self.chain)))
        self.announce()

    def find(self, miner):
        known = set(self.redis("zrange", "assay:{main}:blocks", 0, -1))
        self.submit_block(miner)
        block, = wait_for(lambda: set(self.redis("zrange", "assay:{main}:blocks", 0, -1)) - known)
        return block

    def rounds(self, column=0):
        """By height, and under None the open one."""
        start = f"main:{self.columns[column]}:round"
        return {None if key == start + "Current" else int(key[len(start):]):
                {miner: Decimal(work) / self.unit for miner, work in self.redis.hash(key).items()}
                for key in self.redis("keys", start + "*")}

    def expect(self, listed, rounds):
        expect(lambda: (self.listed(), self.rounds(), self.rounds(-1)), (listed, rounds, rounds))

    def rates(self):
        sums = Counter()
        for member in self.redis("zrange", "main:hashrate", 0, -1):
            work, name = member.split(":")[:2]
            sums[name, work[0] != "-"] += abs(Decimal(work)) / self.unit
        return sums

    def delete_round(self, height):
        self.redis("del", *(f"main:{column}:round{height}" for column in self.columns))


class Nomp(Site):
    layout, columns, unit = "nomp", ["shares"], Decimal("1e-12")
    options = {"algo": "sha256d", "port": {"difficulty": 1e-12}}

    def add_job(self, height):
        add_v1_job(self.redis, height)

    def miner(self, server, login):
        return V1Miner(server.port, login)

    def earn(self, miner, count):
        miner.earn(count)

    def submit_block(self, miner):
        miner.find_block()

    def listed(self):
        return [entry.split(":")[0] for entry in self.redis("smembers", "main:blocksPending")]

    def orphans(self):
        return [entry.split(":")[0] for entry in self.redis("smembers", "main:blocksOrphaned")]

    def unlock(self, is_orphan):
        entry, = self.redis("smembers", "main:blocksPending")
        height = entry.split(":")[2]
        self.redis("smove", "main:blocksPending",
                   "main:blocksOrphaned" if is_orphan else "main:blocksConfirmed", entry)
        for pair in self.redis.hash(f"main:shares:round{height}").items() if is_orphan else []:
            self.redis("hincrby", "main:shares:roundCurrent", *pair)
        self.delete_round(height)


class Cryptonote(Site):
    layout, columns, unit, options = CRYPTONOTE, ["scores:prop", "shares_actual:prop"], 1, {}

    def add_job(self, height):
        command = add_cryptonote_job(lambda *words: [words], previous=height, difficulty=2)
        self.redis(*(str(each).replace("01ff01", f"01ff{height:02x}", 1) for each in command))

    def miner(self, server, login):
        return Miner(server.port, login)

    def submit(self, miner, count, is_block):
        shares = []
        while len(shares) < count:
            shares += [each for each in miner.attempts(2 * count + 1)
                       if (word(each["result"]) < 2**63) == is_block]
        assert miner.submit_all(shares[:count]) == ["accepted"] * count

    def earn(self, miner, count):
        self.submit(miner, count, False)

    def submit_block(self, miner):
        self.submit(miner, 1, True)

    def entries(self, kind):
        return [entry.split(":") for entry in self.redis("zrange", "main:blocks:" + kind, 0, -1)]

    def listed(self):
        return [fields[2] for fields in self.entries("candidates")]

    def orphans(self):
        return [fields[2] for fields in self.entries("matured") if fields[6] == "1"]

    def expect(self, listed, rounds):
        super().expect(listed, rounds)
        for fields in self.entries("candidates"):
            height = int(self.redis("zscore", "main:blocks:candidates", ":".join(fields))[0])
            assert fields[5:] == [str(sum(rounds[height].values()))] * 2

    def unlock(self, is_orphan):
        entry, height = self.redis("zpopmin", "main:blocks:candidates")
        outcome = ["1"] if is_orphan else ["0", "5000"]
        self.redis("zadd", "main:blocks:matured", height, ":".join(entry.split(":")[:6] + outcome))
        self.delete_round(height)


@pytest.fixture(params=[Nomp, pytest.param(Cryptonote, marks=pytest.mark.plain)])
def site(request, serve, redis):
    return request.param(serve, redis)


@pytest.mark.parametrize("pools, says", [
    ([{"layout": "nomp"}], "pools[0].layout: does not fit the stratum of cn/0"),
    ([{"layout": CRYPTONOTE, "algo": "scrypt"}], "does not fit the stratum of scrypt"),
    ([{"layout": "mpos"}], 'must be "nomp" or'),
    ([{"coin": "monero"}], "pools[0].coin: means nothing without a layout"),
    ([{"layout": CRYPTONOTE, "coin": "a:b"}], "letters, digits"),
    ([{"layout": "nomp", "algo": "scrypt", "coin": "Litecoin"}], "lower case"),
    ([{"layout": CRYPTONOTE}, {"layout": CRYPTONOTE, "coin": "p0"}], 'the pool "p0" already')])
def test_a_layout_that_cannot_work_is_a_config_error(tmp_path, pools, says):
    config = make_config(tmp_path, "redis://127.0.0.1:1")
    config["pools"] = [make_pool(f"p{i}", **each) for i, each in enumerate(pools)]
    (tmp_path / "config").write_text(json.dumps(config))
    done = run("check", "--config", tmp_path / "config")
    assert done.returncode == 1 and says in done.stderr


def test_cryptonote_keys(serve, redis):
    site = Cryptonote(serve, redis)
    redis("hset", "main:workers:alice", "balance", 77, "hashes", 2**64)
    redis("zadd", "main:payments:alice", 1, "payment")
    for key in ("main:workers:alice", "main:payments:alice"):
        redis("expire", key, 1000)
    redis("sadd", "main:workers_ip:alice", *range(100))
    redis("hset", "main:scores:solo:roundCurrent", "carol", 5)
    server = site.start()
    for login in {"login": "a." + "1f" * 8}, {"login": "a." + "1F" * 32 + "+9", "rigid": "rig"}:
        assert "payment id" in Miner(server.port, None).call("login", login)["error"]["message"]
    alice, odd = site.miner(server, "alice"), site.miner(server, "a~b:*.<b>:x~" + "y" * 40)
    site.earn(odd, 2)
    assert set(alice.submit_all(alice.forge(1))) == {"bad_hash"}
    block = site.find(alice)
    name, rig = "a%7Eb%3A%2A", "a%7Eb%3A%2A~_b__x_" + "y" * 26
    site.expect([block], {20: {"alice": 1, name: 2}})

    stored = redis.block(block)
    assert block != stored["hash"]
    assert site.entries("candidates") == [
        ["prop", "alice", block, stored["time"][:-3], "2", "3", "3"]]
    assert redis.hash("main:stats") == {"lastBlockFoundprop": stored["time"]}
    assert site.rates() == {("alice", True): 1, ("alice~default", True): 1, (name, True): 2,
                            (rig, True): 2}
    assert {tuple(each.split(":")[3:]) for each in redis("zrange", "main:hashrate", 0, -1)} == {
        ("prop",)}
    assert redis.hash("main:workers:alice") == {
        "balance": "77", "hashes": str(2**64 + 1), "lastShare": stored["time"][:-3]}
    assert redis("ttl", "main:workers:alice") == redis("ttl", "main:payments:alice") == ["-1"]
    assert redis.hash("main:unique_workers:" + rig)["hashes"] == "2"
    assert int(redis("ttl", "main:unique_workers:" + rig)[0]) > 0
    assert redis("sismember", "main:workers_ip:alice", "::ffff:127.0.0.1") == ["1"]
    assert redis("scard", "main:workers_ip:alice") == ["100"]
    assert set(redis("keys", "main:workers:*")) == {"main:workers:alice", "main:workers:" + name}
    assert redis("keys", "main:*solo*") == ["main:scores:solo:roundCurrent"]


def test_nomp_keys(serve, redis, mocks):
    daemon, = mocks(1)
    site = Nomp(serve, redis)
    redis("hset", "main:stats", "totalPaid", "1.5")
    redis("hset", "main:shares:roundCurrent", "addrC", 7)
    redis("zadd", "main:hashrate", int(time.time()) - 3700, "1:gone:1")
    server = serve(layout="nomp", **site.options, source={
        "type": "bitcoind", "urls": [daemon.url], "address": "addrpool"})
    alice, bob = site.miner(server, "addrA.<i>:1"), site.miner(server, "addrB")
    daemon.answer = "bad-txnmrklroot"
    redis.expect_block(bob.find_block(), "refused")
    site.expect([], {None: {"addrB": 1, "addrC": 7 * 10**12}})

    daemon.answer = None
    alice.earn(500)
    assert bob.submit(bob.winner) == "duplicate"
    block = alice.find_block()
    site.expect([block], {20: {"addrA": 501, "addrB": 1, "addrC": 7 * 10**12}})
    assert redis("smembers", "main:blocksPending") == [
        f"{block}:{redis.block(block)['transaction']}:20"]
    assert redis.hash("main:stats") == {"totalPaid": "1.5", "validShares": "502",
                                        "invalidShares": "1", "validBlocks": "1",
                                        "invalidBlocks": "1"}
    assert site.rates() == {("addrA._i__1", True): 501, ("addrB", True): 1, ("addrB", False): 1}
    assert int(redis("zcard", "main:hashrate")[0]) < 100

    site.unlock(is_orphan=True)
    daemon.chain = daemon.chain[:20] + [STRANGER] * 101
    site.expect([], {None: {"addrA": 501, "addrB": 1, "addrC": 7 * 10**12}})


def test_workers_that_look_alike_are_all_counted(serve, redis):
    site = Nomp(serve, redis)
    server = site.start()
    miners = [site.miner(server, f"alice.rig{mark}") for mark in "!#$%&'()*,/:;<=>?"]
    for miner, share in [(miner, miner.pick(False)) for miner in miners]:
        miner.send(miner.line("mining.submit", share))
    expect(site.rates, {("alice.rig_", True): len(miners)})


def test_a_wrong_key_of_the_front_end_stops_all_writes(site, redis):
    server = site.start()
    miner = site.miner(server, "alice")
    site.earn(miner, 1)
    site.expect([], {None: {"alice": 1}})
    payers_list = "main:blocksPending" if site.layout == "nomp" else "main:blocks:candidates"
    for key in ("main:hashrate", payers_list):
        redis("set", key, "spoilt")
    site.submit_block(miner)
    server.wait_for_log("nothing recorded: main:")
    assert redis.totals()["accepted"] == "1" and site.rounds() == {None: {"alice": 1}}
    redis("del", "main:hashrate")
    server.wait_for_log("nothing recorded: " + payers_list)
    assert 20 not in site.rounds() and not redis("keys", "assay:{main}:block:*")
    redis("del", payers_list)
    site.expect(wait_for(lambda: redis("zrange", "assay:{main}:blocks", 0, -1)), {20: {"alice": 2}})


@pytest.mark.parametrize("winner, payer_is_first", [(1, False), (1, True), (None, False)])
def test_the_payer_has_one_rival_at_a_time_and_no_work_is_lost(site, redis, winner, payer_is_first):
    server = site.start()
    alice, bob = site.miner(server, "alice"), site.miner(server, "bob")
    blocks = [site.find(alice), site.find(bob)]
    site.earn(alice, 2)
    work = {"alice": 3, "bob": 1}
    site.expect(blocks[:1], {20: work})
    if payer_is_first:
        site.unlock(is_orphan=True)
    site.grow(STRANGER if winner is None else blocks[winner])
    site.expect([] if winner is None else [blocks[winner]], {20: work})
    site.grow(STRANGER, STRANGER)
    wait_for(lambda: all(redis.block(block)["settled"] == "1" for block in blocks))
    site.expect(*(([], {None: work}) if winner is None else ([blocks[winner]], {20: work})))
    assert sorted(site.orphans()) == sorted(blocks if winner is None else blocks[:1])
    assert not redis("keys", "assay:{main}:layout:*")
    assert (int(redis("ttl", "assay:{main}:round:20")[0]) > 0) == (winner is not None)


def test_a_round_that_the_payer_deletes_with_a_rival_is_put_back(serve, redis):
    site = Nomp(serve, redis)
    server = site.start()
    blocks = [site.find(site.miner(server, name)) for name in ("alice", "bob")]
    site.grow(blocks[1])
    site.expect(blocks[1:], {20: {"alice": 1, "bob": 1}})
    site.delete_round(20)  # it had read the loser's entry before that was replaced
    site.grow(STRANGER, STRANGER)
    site.expect(blocks[1:], {20: {"alice": 1, "bob": 1}})


def test_an_entry_that_changed_while_it_was_paid_is_withdrawn(serve, redis):
    site = Cryptonote(serve, redis)
    miner = site.miner(site.start(), "alice")
    block = site.find(miner)
    read, = site.entries("candidates")
    site.earn(miner, 1)
    site.expect([block], {20: {"alice": 2}})
    redis("zadd", "main:blocks:matured", 20, ":".join(read[:6] + ["0", "5000"]))
    site.delete_round(20)
    site.grow(block, STRANGER, STRANGER)
    site.expect([], {})


def test_late_work_stays_out_of_a_round_that_is_old_or_paid(site, redis):
    server = site.start()
    miner = site.miner(server, "alice")
    block = site.find(miner)
    site.expect([block], {20: {"alice": 1}})
    found = int(redis.block(block)["time"])
    redis("hset", f"assay:{{main}}:block:{block}", "time", found - 601000)
    site.earn(miner, 1)
    site.expect([block], {20: {"alice": 1}, None: {"alice": 1}})

    redis("hset", f"assay:{{main}}:block:{block}", "time", found)
    site.unlock(is_orphan=False)
    site.earn(miner, 1)
    site.expect([], {None: {"alice": 2}})
    site.grow(block, STRANGER, STRANGER)
    redis.expect_block(block, "confirmed")
    site.expect([], {None: {"alice": 2}})


def test_a_round_with_no_work_goes_to_the_finder(serve, redis):
    site = Cryptonote(serve, redis)
    add_cryptonote_job(redis, difficulty=1)
    miner = Miner(serve(source={"type": "redis"}, port={"difficulty": 2**40},
                        layout=CRYPTONOTE).port)
    assert miner.submit(miner.attempts(1)[0]) == "low_difficulty"
    site.expect([redis.candidate()["id"]], {1: {"alice": 1}})


@pytest.mark.parametrize("word", ["release", "dismiss"])
def test_a_lost_block_goes_to_the_payer_only_when_it_is_released(site, redis, word):
    server = site.start()
    miner = site.miner(server, "alice")
    site.earn(miner, 2)
    site.expect([], {None: {"alice": 2}})
    redis("save")
    block = site.find(miner)
    site.grow(block)
    miner.wait_for_job()
    site.earn(miner, 1)
    site.expect([block], {20: {"alice": 3}, None: {"alice": 1}})
    server.kill()
    redis.stop()
    redis.start()
    site.grow(STRANGER, STRANGER)
    server.start()
    expect(lambda: withheld(server), {block: "confirmed"})
    site.expect([], {None: {"alice": 1}})
    decide(server, word, block)
    if word == "release":
        site.expect([block], {20: {"alice": 3}, None: {"alice": 1}})
    else:
        site.expect([], {None: {"alice": 1}})


def test_a_block_that_a_rollback_puts_back_is_taken_from_the_payer(serve, redis):
    site = Nomp(serve, redis)
    server = site.start()
    block = site.find(site.miner(server, "alice"))
    site.expect([block], {20: {"alice": 1}})
    redis("save")
    site.grow(block, STRANGER, STRANGER)
    redis.expect_block(block, "confirmed")
    site.unlock(is_orphan=False)
    redis.stop()
    redis.start()
    redis.expect_block(block, "withheld")
    assert site.listed() == []


def test_nothing_from_before_the_layout_reaches_the_front_end(serve, redis):
    site = Nomp(serve, redis)
    server = site.start(layout=False)
    block = site.find(site.miner(server, "alice"))
    site.grow(block)
    assert not redis("keys", "main:*")
    redis("hset", "assay:node:1", "epoch", "spoilt")
    server.wait_for_log("is not a number")
    site.miner(server, "alice").earn(2)
    server.stop()
    redis("hdel", "assay:node:1", "epoch")
    server.config["pools"][0]["layout"] = "nomp"
    site.miner(server.start(), "alice").earn(1)
    site.grow(STRANGER, STRANGER)
    for state in ("confirmed", "withheld"):
        redis.expect_block(block, state)
        wait_for(lambda: redis.block(block)["settled"] == "1" and redis.totals()["accepted"] == "4")
        if state == "withheld":
            decide(server, "release", block)
        site.expect([], {None: {"alice": 1}})
        assert redis.hash("main:stats") == {"validShares": "1"}
        redis("flushall")
