"""Where jobs come from, and what happens when that fails."""
import json

import pytest
import zmq

from harness import make_config, run, wait_for
from miners import Miner, V1Miner, v1_verdict
from mock_daemon import add_cryptonote_job, add_job, add_v1_job

SYNCING = {"code": -10, "message": "in initial download"}


def tip_of(job):
    return "".join(job[1][at:at + 8] for at in range(56, -8, -8))


def follow_to(miner, tip):
    while tip_of(miner.job) != tip:
        miner.wait_for_job()


def authorize(server, name="addr1"):
    return V1Miner(server.port, greet=False).call("mining.authorize", [name, "x"])


@pytest.mark.parametrize("fault, words", [
    ("hang", "Timeout"), (SYNCING, "in initial download (error -10)"),
    (b"{broken", "its reply is not JSON-RPC"),
    (b"[" * 100000, "its reply is not JSON-RPC"), (b'{"error":"no"}', "its reply is an error: no"),
    (b'{"result":{"height":1}}', "coinbasevalue must be")], ids=lambda value: str(value)[:20])
def test_a_standby_takes_over_from_a_faulty_daemon(mocks, serve_mocks, fault, words):
    first, second = mocks(2)
    second.faults["all"] = SYNCING
    server = serve_mocks([first, second], timeout_seconds=1)
    miner = V1Miner(server.port, "addr1")
    second.faults.clear()
    server.wait_for_log("works again")
    first.faults["all"] = fault
    server.wait_for_log(f"has work from http://127.0.0.1:{second.server_port}")
    assert f"no work from http://127.0.0.1:{first.server_port}: " + words in server.log()
    second.grow()
    follow_to(miner, second.chain[-1])
    assert "has no work" not in server.log() and "s3c" not in server.log()


def test_the_highest_tip_is_mined_and_one_that_is_behind_is_not(mocks, serve_mocks):
    stuck, live = mocks(2)
    server = serve_mocks([stuck, live])
    miner = V1Miner(server.port, "addr1")
    live.grow(3)
    follow_to(miner, live.chain[-1])
    live.faults["all"] = SYNCING
    server.wait_for_log("has no work")
    assert v1_verdict(authorize(server)) == "busy"
    stuck.chain = live.chain
    assert tip_of(miner.wait_for_job()) == live.chain[-1]
    assert authorize(server)["result"] is True


@pytest.mark.parametrize("height", [1000, 7])
def test_a_daemon_that_lies_about_its_height_is_a_last_resort_and_settles_nothing(
        mocks, serve_mocks, redis, height):
    liar, honest = mocks(2)
    honest.faults["all"] = SYNCING
    server = serve_mocks([liar, honest], confirmations=3)
    miner = V1Miner(server.port, "addr1")
    block = miner.find_block()
    redis.expect_block(block, "pending")
    honest.chain, liar.extra["height"] = liar.chain, height
    liar.grow()
    server.wait_for_log("does not bear out the height")
    follow_to(miner, liar.chain[-1])
    honest.faults.clear()
    follow_to(miner, block)
    assert "confirmed" not in server.log()
    honest.grow(2)
    redis.expect_block(block, "confirmed")


@pytest.mark.threads
def test_one_daemon_on_another_chain_cannot_orphan_a_block_for_good(mocks, serve_mocks, redis):
    astray, honest = mocks(2)
    server = serve_mocks([astray, honest], confirmations=3)
    block = V1Miner(server.port, "addr1").find_block()
    wait_for(lambda: astray.chain == honest.chain and redis.block(block))
    polls = honest.count("getbestblockhash")
    wait_for(lambda: honest.count("getbestblockhash") > polls + 1)
    astray.chain = astray.chain[:-1] + [f"{i:064x}" for i in range(5)]
    server.wait_for_log("disagree about it")
    assert redis.expect_block(block, "orphaned")["settled"] == "0"
    honest.grow(5)
    astray.chain = honest.chain
    redis.expect_block(block, "confirmed")


@pytest.mark.parametrize("reply", [b"{broken", b'{"result":null,"error":"no"}', b'{"result":{}}'])
def test_a_block_whose_answer_makes_no_sense_is_sent_again(mocks, serve_mocks, redis, reply):
    daemon, = mocks(1)
    daemon.faults["submitblock"] = reply
    server = serve_mocks([daemon])
    block = V1Miner(server.port, "addr1").find_block()
    server.wait_for_log("will be sent again")
    daemon.faults.clear()
    assert redis.expect_block(block, "pending")["answer"] == "OK" and daemon.blocks == [block]


@pytest.mark.parametrize("fault", ["file-sync-stalls", "disk-is-full"])
def test_a_block_outlives_a_crash_after_a_slow_or_full_disk(
        mocks, serve_mocks, redis, faults, fault):
    daemon, = mocks(1)
    server = serve_mocks([daemon], confirmations=2, env=faults.env)
    miner, files = V1Miner(server.port, "addr1"), server.journal.parent / "blocks/pool-main"
    faults.on(fault)
    miner.submit(miner.pick(True))
    block, = wait_for(lambda: daemon.blocks)
    if fault == "disk-is-full":
        server.wait_for_log(f"{block}.json: No space left")
        faults.off(fault)
        wait_for((files / f"{block}.json").exists)
    else:
        wait_for(lambda: any(path.stat().st_size for path in files.iterdir()))
    server.kill()
    server.env = None
    daemon.grow()
    server.start()
    redis.expect_block(block, "confirmed")


def test_a_notice_brings_a_new_block_without_polling(mocks, serve_mocks):
    daemon, = mocks(1)
    with zmq.Context() as context, context.socket(zmq.XPUB) as publisher:
        publisher.rcvtimeo = 60000
        port = publisher.bind_to_random_port("tcp://127.0.0.1")
        server = serve_mocks([], poll_seconds=600,
                             urls=[{"url": daemon.url, "zmq": f"tcp://127.0.0.1:{port}"}])
        assert publisher.recv() == b"\x01hashblock"
        miner = V1Miner(server.port, "addr1")
        for _ in range(3):
            daemon.grow()
            publisher.send_multipart([b"hashblock", bytes.fromhex(daemon.chain[-1]), bytes(4)])
            assert tip_of(miner.wait_for_job()) == daemon.chain[-1]


def test_a_second_template_keeps_jobs_and_a_reorganisation_ends_them(mocks, serve_mocks):
    daemon, = mocks(1)
    daemon.extra["bits"] = "1d00ffff"
    miner = V1Miner(serve_mocks([daemon], refresh_seconds=0.5).port, "addr1")
    early, late = miner.share(), miner.share()
    assert miner.wait_for_job()[8] is False
    assert miner.submit(early) == "accepted"
    for shorter_by in (0, 2):
        daemon.chain = daemon.chain[:len(daemon.chain) - 1 - shorter_by] + [f"{shorter_by:064x}"]
        follow_to(miner, daemon.chain[-1])
        assert miner.job[8] is True
        assert miner.submit(late) == "stale"
        late = miner.share()


@pytest.mark.threads
def test_without_a_source_logins_are_refused_and_miners_are_let_go(mocks, serve_mocks):
    daemon, = mocks(1)
    daemon.extra["bits"] = "1d00ffff"
    daemon.faults["all"] = SYNCING
    server = serve_mocks([daemon], grace_seconds=3)
    assert "the pool has no work" in authorize(server)["error"][1]
    daemon.faults.clear()
    server.wait_for_log("has work")
    miner = V1Miner(server.port, "addr1")
    daemon.faults["all"] = SYNCING
    server.wait_for_log("has no work")
    assert miner.submit(miner.share()) == "accepted"
    assert miner.message()["method"] == "client.reconnect" and miner.message() is None


def test_what_a_daemon_cannot_do_for_the_pool_is_named(mocks, serve_mocks):
    daemon, = mocks(1)
    assert "source.address is not one" in serve_mocks([daemon], address="mine").log()
    daemon.extra["masternode"] = [{"payee": "x"}]
    assert "coinbase needs masternode" in serve_mocks([daemon], node=2).log()
    daemon.url = daemon.url.replace("s3c", "bad")
    assert "refuses the user, the password" in serve_mocks([daemon], node=3).log()


@pytest.mark.threads
def test_addresses_are_asked_about_once_and_lines_keep_their_order(mocks, serve_mocks, tmp_path):
    daemon, = mocks(1)
    daemon.extra["bits"] = "1d00ffff"
    server = serve_mocks([daemon], capture={"path": str(tmp_path / "capture")})
    miner = V1Miner(server.port, "addr1.a")
    share = miner.share()
    names = ["addr2", "bob", 'x"y', "addr1.b", "bob.b"]
    miner.send(b"".join(miner.line("mining.authorize", [name, "x"]) +
                        miner.line("mining.submit", [name, *miner.share()[1:]]) for name in names))
    assert [v1_verdict(miner.reply()) for _ in range(10)] == [
        "accepted" if name.startswith("addr") else "unauthorized" for name in names for _ in "12"]
    asked = [params[0] for method, params in daemon.calls if method == "validateaddress"]
    assert asked == ["addrpool", "addr1", "addr2", "bob"]

    daemon.faults["validateaddress"] = SYNCING
    assert v1_verdict(authorize(server, "addr3")) == "busy"
    daemon.faults["validateaddress"] = "hang"
    leaver = V1Miner(server.port, greet=False)
    leaver.send(leaver.line("mining.authorize", ["addr4", "x"]))
    leaver.close()
    assert authorize(server, "addr2")["result"] is True
    assert miner.submit(share) == "accepted"
    daemon.faults.clear()
    server.stop()
    assert "6 verdicts compared" in (replay := run("replay", tmp_path / "capture")).stdout
    assert replay.returncode == 0, replay.stdout


def test_a_job_maker_serves_stratum_v1(serve, redis):
    server = serve(algo="sha256d", port={"difficulty": 1e-12},
                   source={"type": "redis", "confirmations": 1})
    assert "has no job" in server.log()
    add_v1_job(redis, 7, nbits="zz")
    server.wait_for_log("nbits must be 8 hex digits")
    entry = add_v1_job(redis, 7)
    server.wait_for_log("has work")
    miner = V1Miner(server.port)
    assert miner.job[4] == ["03" * 32] * 2
    block = miner.find_block()
    candidate = redis.candidate()
    assert (candidate["id"], candidate["job"], candidate["height"]) == (block, entry, "7")
    assert candidate["header"] == miner.header(miner.winner).hex() and "block" not in candidate
    extranonces = miner.extranonce1 + miner.winner[2]
    assert candidate["transaction"] == miner.job[2] + extranonces + "02" * 30
    redis.expect_block(block, "pending")
    redis("hset", "assay:{main}:chain", 7, block)
    add_v1_job(redis, 8)
    redis.expect_block(block, "confirmed")


def test_a_job_maker_serves_cryptonote_until_its_job_is_old(serve, redis):
    add_cryptonote_job(redis, difficulty=1)
    server = serve(source={"type": "redis", "max_age_seconds": 5})
    add_cryptonote_job(redis, difficulty=1)
    miner = Miner(server.port)
    share, = miner.mine(1)
    assert miner.submit(share) == "accepted"
    candidate = redis.candidate()
    assert candidate["hash"] == share["result"] and candidate["block"][78:86] == share["nonce"]
    assert candidate["block"] == candidate["header"] + candidate["transaction"] + "00"
    server.wait_for_log("more than 5 seconds old")
    assert miner.call("getjob", {"id": miner.session})["error"]["reason"] == "busy"
    add_job(redis, blocktemplate_blob="00", difficulty=1, reserved_offset=0)
    server.wait_for_log("the nonce is not at byte 39")


def test_a_pool_changes_algorithm_at_a_block_version(serve, redis, tmp_path):
    add_cryptonote_job(redis, version=6)
    server = serve(source={"type": "redis"}, capture={"path": str(tmp_path / "capture")},
                   forks=[{"version": 7, "algo": "cn-pico"}, {"version": 10, "algo": "cn/r"}])
    miner, shares = Miner(server.port), []
    for version, algo in [(7, "cn/0"), (11, "cn-pico"), (11, "cn/r")]:
        assert miner.job["algo"] == algo
        shares += miner.mine(2)
        add_cryptonote_job(redis, version=version)
        miner.wait_for_job()
    assert miner.submit_all(shares[::2] + shares[1::2]) == ["accepted"] * 6
    refusal = Miner(server.port, None).call("login", {"login": "bob", "algo": ["cn/0"]})
    assert "this port mines cn/r" in refusal["error"]["message"]
    Miner(server.port, algo=["cn/r"]).earn(1)
    server.stop()
    assert "7 verdicts compared on 3 connections: 0 differ" in run(
        "replay", tmp_path / "capture").stdout


def test_a_fork_of_stratum_v1_changes_the_target_too(serve, redis):
    add_v1_job(redis, 1, nbits="1d00ffff")
    miner = V1Miner(serve(algo="sha256d", forks=[{"version": 5, "algo": "scrypt"}],
                          port={"difficulty": 2**-15}, source={"type": "redis"}).port)
    add_v1_job(redis, 2, nbits="1d00ffff", version="00000005")
    miner.wait_for_job()
    miner.algo, shares = "scrypt", [miner.share() for _ in range(40)]
    assert miner.submit_all(shares) == miner.expected(shares)


@pytest.mark.parametrize("algo, source, words", [
    ("cn/0", {"type": "geth"}, 'source.type: must be "monerod"'),
    ("cn/0", {"type": "bitcoind"}, 'whose daemon is "monerod"'),
    ("cn/0", {"type": "monerod", "urls": ["http://a"], "address": "4abc"}, "not a wallet address"),
    ("scrypt", {"type": "bitcoind", "address": "a"}, "source.urls: is missing"),
    ("scrypt", {"type": "bitcoind", "address": "a", "urls": []}, "needs 1 to 8"),
    ("scrypt", {"type": "bitcoind", "address": "a", "urls": ["u:hush@a:1"]}, "entry 1 must be"),
    ("scrypt", {"type": "bitcoind", "address": "a", "urls": ["file:///hush"]}, "entry 1 must be"),
    ("scrypt", {"type": "bitcoind", "address": "a", "urls": [{"url": "http://a", "zmq": "a:1"}]},
     "urls[0].zmq: must be like"),
    ("scrypt", {"type": "redis", "urls": []}, "urls: unknown key"),
    ("cn/0", {"type": "demo", "network_difficulty": 0.5}, "must be a whole number"),
])
def test_a_mistake_in_a_source_is_named(tmp_path, algo, source, words):
    (tmp_path / "config").write_text(json.dumps(
        make_config(tmp_path, "redis://127.0.0.1", algo=algo, source=source)))
    done = run("check", "--config", tmp_path / "config")
    assert done.returncode == 1 and words in done.stderr and "hush" not in done.stderr
