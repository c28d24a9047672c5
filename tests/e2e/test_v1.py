"""Stratum V1: the conversation and its verdicts."""
import json
from collections import Counter
from decimal import Decimal
from fractions import Fraction

import pytest

from harness import wait_for
from miners import MULTIPLIERS, Miner, V1Miner, v1_verdict

ANY_HASH = 1e-10


@pytest.fixture
def pool(serve):
    """A sha256d pool where every hash is a share, unless `difficulty` says otherwise."""
    def start(block_seconds=3600, env=None, **port):
        return serve(algo="sha256d", port={"difficulty": ANY_HASH, **port}, env=env,
                     block_seconds=block_seconds)
    return start


def plain(number):
    return format(Decimal(number.numerator) / number.denominator, "f")


@pytest.mark.parametrize("backend", [pytest.param("cpu", marks=pytest.mark.threads),
                                     pytest.param("opencl", marks=pytest.mark.plain)])
def test_every_algorithm_beside_cryptonight_in_one_process(serve, redis, backend):
    server = serve(backend=backend, more_pools={
        algo: {"algo": algo, "port": {"difficulty": float(f"{5 * multiplier}e-10")}}
        for algo, multiplier in MULTIPLIERS.items()})
    cryptonote = Miner(server.port)
    cryptonote.send_shares(cryptonote.mine(5))
    for algo, port in zip(MULTIPLIERS, server.ports[1:]):
        miner = V1Miner(port, algo=algo)
        shares = [miner.share() for _ in range(61)]
        expected = miner.expected(shares)
        assert miner.submit_all(shares) == expected
        good, low = Counter(expected)["accepted"], Counter(expected)["low_difficulty"]
        assert good and low
        redis.expect_totals({"accepted": good, "work": plain(good * miner.difficulty),
                             "rejected": low, "rejected:low_difficulty": low}, pool=algo)
    assert cryptonote.verdicts(5) == ["accepted"] * 5


def test_the_handshake_comes_in_the_order_that_miners_need(pool):
    miner = V1Miner(pool().port, greet=False)
    assert miner.submit(["alice", "1", "00" * 8, "00" * 4, "00" * 4]) == "not_subscribed"
    miner.subscribe()
    assert miner.submit(["alice", "1", "00" * 8, "00" * 4, "00" * 4]) == "unauthorized"
    assert miner.call("mining.extranonce.subscribe", [])["result"] is True
    assert v1_verdict(miner.call("mining.authorize", [""])) == "unauthorized"
    assert "unknown method" in miner.call("mining.get_transactions", ["1"])["error"][1]
    assert miner.call("mining.authorize", ["alice", None])["result"] is True
    assert miner.notices == []
    job = miner.wait_for_job()
    assert miner.notices == ["mining.set_difficulty", "mining.notify"]
    assert len(job[4]) == 12 and job[8] is True and miner.difficulty == Fraction("1e-10")
    assert miner.submit(miner.share()) == "accepted"


def test_authorize_may_come_before_subscribe(pool):
    miner = V1Miner(pool().port, greet=False)
    assert miner.call("mining.authorize", ["alice", "x"])["result"] is True
    miner.subscribe()
    assert miner.notices == [] and miner.wait_for_job()


def test_workers_share_a_connection_and_other_names_are_refused(pool, redis):
    miner = V1Miner(pool().port, "alice.a")
    assert miner.call("mining.authorize", ["bob.b", "x"])["result"] is True
    shares = [[name, *miner.share()[1:]] for name in ["alice.a", "bob.b", "bob.b", "bob", "eve.e"]]
    assert miner.submit_all(shares) == ["accepted"] * 3 + ["unauthorized"] * 2
    assert miner.submit(["bob.b", *shares[0][1:]]) == "duplicate"
    wait_for(lambda: redis.totals().get("rejected") == "3")
    assert redis.hash("assay:{main}:round") == {"alice": "0.0000000001", "bob": "0.0000000002"}
    assert sorted(redis("keys", "*:worker:*")) == ["assay:{main}:worker:alice:a",
                                                   "assay:{main}:worker:bob:b"]
    replies = [miner.call("mining.authorize", [f"w{i}", ""])["result"] for i in range(1023)]
    assert replies == [True] * 1022 + [False]


def test_case_makes_no_new_share_and_version_bits_do(pool):
    miner = V1Miner(pool().port)
    share = miner.share()
    shouted = [share[0], *(field.upper() for field in share[1:])]
    assert miner.submit_all([share, shouted, share + ["00002000"]]) == [
        "accepted", "duplicate", "malformed"]
    result = miner.call("mining.configure", [["version-rolling", "minimum-difficulty"],
                                             {"version-rolling.mask": "00ffffff"}])["result"]
    assert result == {"version-rolling": True, "version-rolling.mask": "00ffe000",
                      "minimum-difficulty": False}
    bits = ["00000000", "00002000", "00002000", "00ffe000", "01000000", "00001000"]
    assert miner.submit_all([share + [each] for each in bits]) == [
        "duplicate", "accepted", "duplicate", "accepted", "malformed", "malformed"]


def test_rolled_versions_and_times_are_what_gets_hashed(pool):
    miner = V1Miner(pool(difficulty=5e-10).port)
    result = miner.call("mining.configure", [["version-rolling"], {}])["result"]
    miner.mask = int(result["version-rolling.mask"], 16)
    assert miner.mask == 0x1FFFE000
    shares = [miner.share(i * 100) + [f"{i * 0x3456789 & miner.mask:08x}"] for i in range(64)]
    assert miner.submit_all(shares) == miner.expected(shares)


def test_bad_fields_are_malformed(pool, redis):
    miner = V1Miner(pool().port)
    good = miner.share()
    shares = [good[:4], good + ["0" * 8] * 2, {}, [7, *good[1:]], [good[0], 7, *good[2:]],
              miner.share(-1), miner.share(7300), good + ["0"]]
    for place in 2, 3, 4:
        text = good[place]
        for spoiled in [text[1:], text + "00", text[2:], "0x" + text[2:], " " + text[1:],
                        text[:-1] + "g", "+" + text[1:], "", None, 0]:
            shares.append(good[:place] + [spoiled] + good[place + 1:])
    assert miner.submit_all(shares) == ["malformed"] * len(shares)
    assert miner.submit_all([good, miner.share(6900), [good[0], "7", *good[2:]]]) == [
        "accepted", "accepted", "unknown_job"]
    redis.expect_totals({"accepted": 2, "work": "0.0000000002", "rejected": len(shares) + 1,
                         "rejected:malformed": len(shares), "rejected:unknown_job": 1})


def test_a_new_block_makes_old_jobs_stale(pool):
    miner = V1Miner(pool(block_seconds=0.5).port)
    share, previous = miner.share(), miner.job[1]
    job = miner.wait_for_job()
    assert job[8] is True and job[1] != previous and miner.submit(share) == "stale"


def test_a_new_difficulty_binds_from_the_next_notify_which_is_new_work(pool, redis):
    miner = V1Miner(pool().port)
    old_job, old_shares = miner.job, [miner.share() for _ in range(20)]
    miner.notices.clear()
    assert miner.call("mining.suggest_difficulty", [1e-9])["result"] is True
    assert miner.notices == ["mining.set_difficulty", "mining.notify"]
    assert miner.job[8] is False and miner.job[2] != old_job[2]
    new_shares = [miner.share() for _ in range(100)]
    expected = miner.expected(new_shares)
    assert miner.submit_all(old_shares + new_shares) == ["accepted"] * 20 + expected
    work = plain(Fraction("1e-10") * 20 + Fraction("1e-9") * expected.count("accepted"))
    wait_for(lambda: redis.totals().get("work") == work)


def test_difficulty_by_login_and_suggestion_stays_within_the_limits(pool):
    port = pool(difficulty=0.5, min_difficulty=0.001, max_difficulty=64).port
    for login, password, expected in [("a", "x", "0.5"), ("a", "d=0.25", "0.25"),
                                      ("a", "x,d=1e-05", "0.001"), ("a.w+1000", "x", "64")]:
        assert V1Miner(port, login, password).difficulty == Fraction(expected)
    early = V1Miner(port, greet=False)
    early.call("mining.suggest_difficulty", [8])
    early.subscribe()
    early.call("mining.authorize", ["a", "x"])
    assert early.wait_for_job() and early.difficulty == 8
    fixed = V1Miner(port, "a", "d=2")
    fixed.call("mining.suggest_difficulty", [8])
    assert v1_verdict(fixed.call("mining.suggest_difficulty", [0])) == "malformed"
    assert fixed.difficulty == 2


def test_vardiff_moves_fractional_difficulties(pool):
    miner = V1Miner(pool(vardiff=True, share_seconds=0.1).port)
    miner.submit_all([miner.share() for _ in range(500)])
    assert miner.wait_for_job() and miner.difficulty == Fraction("4e-10")
    assert miner.wait_for_job() and miner.difficulty == Fraction("2e-10")


def test_repeated_ids_are_echoed_in_request_order(pool):
    miner = V1Miner(pool(difficulty=5e-10).port)
    shares = [miner.share() for _ in range(500)]
    ids = [4 if i % 2 else f"s{i}" for i in range(500)]
    miner.send("".join(json.dumps({"id": id, "method": "mining.submit", "params": share}) + "\n"
                       for id, share in zip(ids, shares)).encode())
    replies = [miner.reply() for _ in shares]
    assert [reply["id"] for reply in replies] == ids
    assert [v1_verdict(reply) for reply in replies] == miner.expected(shares)


def test_no_extranonce_is_given_twice(serve):
    servers = [serve(algo="skein"), serve(algo="skein", node=2)]
    given = [V1Miner(server.port).extranonce1 for server in servers for _ in range(10)]
    for _ in range(3):
        servers[0].kill()
        servers[0].start()
        given += [V1Miner(servers[0].port).extranonce1 for _ in range(10)]
    assert len(set(given)) == len(given)


def test_a_busy_job_is_replaced_and_then_retired_without_forgetting(pool):
    miner = V1Miner(pool().port)
    job, first = miner.job, miner.share()
    assert miner.submit(first) == "accepted"
    for _ in range(128):
        miner.job = job
        verdicts = miner.submit_all([miner.share() for _ in range(1024)])
        if miner.counter == 1 + 65 * 1024:
            assert miner.submit(first) == "duplicate"
    assert miner.notices.count("mining.notify") == 2
    assert verdicts == ["accepted"] * 1023 + ["stale"]


@pytest.mark.parametrize("port, params", [
    ({}, []), ({"reconnect_to": {"host": "localhost", "port": 3333}}, ["localhost", 3333, 0])])
def test_miners_are_told_to_reconnect_after_their_last_reply(pool, port, params):
    server = pool(**port)
    miner = V1Miner(server.port)
    miner.send(miner.line("mining.submit", miner.share()))
    server.stop()
    reply, farewell = iter(miner.message, None)
    assert reply["result"] is True
    assert farewell == {"id": None, "method": "client.reconnect", "params": params}


def test_a_share_that_could_not_be_stored_is_busy_and_can_be_sent_again(pool, redis, faults):
    miner = V1Miner(pool(env=faults.env).port)
    share = miner.share()
    faults.on("sync-fails")
    assert miner.submit(share) == "busy"
    faults.off("sync-fails")
    assert miner.submit(share) == "accepted"
    redis.expect_totals({"accepted": 1, "work": "0.0000000001", "rejected": 1, "rejected:busy": 1})


def test_a_cryptonight_backlog_does_not_hold_up_v1_shares(serve):
    server = serve(cpu_threads=1, max_queue_seconds=300, more_pools={"v1": {"algo": "scrypt"}})
    flood, miner = Miner(server.ports[0]), V1Miner(server.ports[1], algo="scrypt")
    flood.send_shares(flood.forge(150))
    flood.reply()
    miner.submit_all([miner.share() for _ in range(100)])
    assert flood.lines_waiting() < 120


def test_only_the_first_fixed_difficulty_binds_and_logins_are_bounded(pool):
    miner = V1Miner(pool(difficulty=1).port, password="d=2")
    assert miner.call("mining.authorize", ["bob", "d=4"])["result"] is True
    assert "384" in miner.call("mining.authorize", ["eve+" + "0" * 400, ""])["error"][1]
    assert miner.difficulty == 2 and miner.notices.count("mining.notify") == 1
