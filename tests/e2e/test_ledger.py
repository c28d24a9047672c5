"""OK means recorded, once: through crashes, outages, rollbacks and failing disks."""
import random
import resource
import shutil
import signal
import time
from collections import Counter

import pytest

from crowd import expect_no_difference
from harness import wait_for
from miners import Miner, V1Miner, verdict
from web import HTTP, TOKEN, Web


@pytest.mark.plain
@pytest.mark.parametrize("redis_is_up", [True, False])
def test_kill_9_under_load_loses_and_repeats_nothing(serve, redis, redis_is_up):
    server = serve(algo="cn-pico", max_queue_seconds=300)
    if not redis_is_up:
        redis.stop()
    acknowledged, sent, chance = set(), set(), random.Random(9)
    for _ in range(5):
        miners = [Miner(server.port, f"m{i}") for i in range(3)]
        batches = [miner.mine(60) for miner in miners]
        for miner, shares in zip(miners, batches):
            miner.send_shares(shares)
        replies = [[miners[0].reply() for _ in range(chance.randrange(1, 50))], [], []]
        time.sleep(chance.random() / 100)
        server.kill()
        for miner, shares, received in zip(miners, batches, replies):
            try:
                received.extend(iter(miner.reply, None))
            except ConnectionError:
                pass
            assert {verdict(reply) for reply in received} <= {"accepted"}
            keys = [(share["job_id"], share["nonce"]) for share in shares]
            sent.update(keys)
            acknowledged.update(keys[:len(received)])
        server.start()
    if not redis_is_up:
        redis.start()
    server.stop()
    recorded = Counter((line[6], line[7]) for line in redis.stream())
    assert set(recorded.values()) == {1}
    assert acknowledged <= set(recorded) <= sent and len(acknowledged) < len(sent)
    redis.expect_accepted(len(recorded))
    assert sum(map(int, redis.hash("assay:{main}:round").values())) == len(recorded)


@pytest.mark.threads
def test_sigterm_answers_what_has_arrived(serve, redis):
    server = serve(max_queue_seconds=1)
    miner, idle = Miner(server.port), Miner(server.port)
    miner.send_shares(miner.mine(30))
    server.stop()
    assert miner.verdicts(30) == ["accepted"] * 30
    assert miner.message() is None and idle.message() is None
    assert redis.totals() == {"accepted": "30", "work": "30"}


def test_sigterm_keeps_a_miner_who_waits_for_a_slow_node(serve, redis, faults):
    server = serve(max_queue_seconds=1, env=faults.env)
    miner = Miner(server.port)
    faults.on("sync-stalls")
    miner.send_shares(miner.mine(1))
    server.process.terminate()
    time.sleep(13)  # a miner who does not read is given 11 seconds
    faults.off("sync-stalls")
    assert miner.verdicts(1) == ["accepted"] and miner.message() is None
    assert server.process.wait(60) == 0
    assert redis.totals() == {"accepted": "1", "work": "1"}


def test_no_reply_comes_before_the_sync(serve, redis, faults):
    miner = Miner(serve(env=faults.env).port)
    faults.on("sync-stalls")
    miner.send_shares(miner.mine(1))
    miner.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        miner.socket.recv(1)
    assert redis.totals() == {}
    faults.off("sync-stalls")
    miner.socket.settimeout(60)
    assert miner.verdicts(1) == ["accepted"]


@pytest.mark.threads
def test_mining_goes_on_while_redis_is_down_across_a_restart(serve, redis):
    server = serve()
    Miner(server.port).earn(3)
    redis.expect_accepted(3)
    redis("save")
    redis.stop()
    Miner(server.port).earn(4)
    server.stop()
    Miner(server.start().port).earn(5)
    server.wait_for_log("cannot reach Redis")
    redis.start()
    redis.expect_accepted(12)
    assert len(redis.stream()) == 12


def test_a_first_start_waits_for_redis_and_says_why(serve, redis):
    redis.stop()
    quitter, server = serve(wait=False), serve(wait=False)
    for each in quitter, server:
        each.wait_for_log("waiting for Redis")
    quitter.stop()
    assert "listening" not in server.log()
    redis.start()
    Miner(server.wait_until_ready().port).earn(1)


def test_a_rolled_back_or_emptied_redis_is_made_whole(serve, redis):
    server = serve()
    miner = Miner(server.port)
    miner.earn(2)
    redis.expect_accepted(2)
    redis("save")
    miner.earn(3)
    redis.expect_accepted(5)
    redis.stop()
    redis.start()
    server.wait_for_log("Redis has lost shares")
    redis.expect_accepted(5)
    redis("flushall")
    redis("script", "flush")
    redis.expect_accepted(5)
    assert len(redis.stream()) == 5 and "epoch" in redis.hash("assay:node:1")


def test_losing_only_the_nodes_key_counts_nothing_twice(serve, redis):
    miner = Miner(serve().port)
    miner.earn(3)
    redis.expect_accepted(3)
    redis("del", "assay:node:1")
    wait_for(lambda: redis.hash("assay:node:1"))
    miner.earn(1)
    wait_for(lambda: len(redis.hash("assay:node:1")) == 2)
    assert redis.totals() == {"accepted": "4", "work": "4"}


@pytest.mark.parametrize("spoil, mend, says", [
    (["set", "assay:{main}:worker:bob:default", "x"], ["del", "assay:{main}:worker:bob:default"],
     "worker:bob:default: WRONGTYPE"),
    (["set", "assay:{main}:workers:bob", "x"], ["del", "assay:{main}:workers:bob"], "WRONGTYPE"),
    (["hset", "assay:{main}:round", "bob", "x"], ["hdel", "assay:{main}:round", "bob"],
     "bob is not a number"),
    (["config", "set", "maxmemory", 1], ["config", "set", "maxmemory", 0], "OOM"),
    (["config", "set", "min-replicas-to-write", 1], ["config", "set", "min-replicas-to-write", 0],
     "NOREPLICAS")])
def test_a_refusing_redis_gets_nothing_until_it_gets_all(serve, redis, spoil, mend, says):
    server = serve()
    Miner(server.port).earn(1)
    redis.expect_accepted(1)
    redis(*spoil)
    Miner(server.port, "bob").earn(2)
    server.wait_for_log(says)
    redis.expect_accepted(1)
    redis(*mend)
    redis.expect_accepted(3)
    assert len(redis.stream()) == 3


def test_work_is_summed_exactly(serve, redis):
    redis("hset", "assay:{main}:totals", "work", "99999999999999999999999999998.0000000001")
    redis("hset", "assay:{main}:round", "alice", "99999999999999")
    Miner(serve().port).earn(3)
    redis.expect_totals({"accepted": 3, "work": "100000000000000000000000000001.0000000001"})
    assert redis.hash("assay:{main}:round") == {"alice": "100000000000002"}


def test_only_totals_and_the_round_are_kept_for_ever(serve, redis):
    miner = Miner(serve(redis={"url": redis.url, "stream_entries": 3}).port)
    miner.earn(1)
    miner.submit_all([{}] * 5000)
    wait_for(lambda: redis.totals().get("rejected") == "5000")
    assert 0 < len(redis.stream()) < 2000
    lasting = {key for key in redis("keys", "assay:{main}:*") if redis("ttl", key) == ["-1"]}
    assert lasting == {"assay:{main}:" + kind
                       for kind in ["totals", "round", "round_work", "shares", "cursors", "parts"]}


@pytest.mark.parametrize("url", ["redis://:p%40ss@127.0.0.1:{port}/3", "unix://:p@ss@{socket}?db=3",
                                 "redis://default:p%40ss@localhost:{port}/3"])
def test_passwords_databases_and_sockets(serve, redis, url):
    redis("config", "set", "requirepass", "p@ss")
    redis.client_options = ["--no-auth-warning", "-a", "p@ss", "-n", "3"]
    server = serve(redis={"url": url.format(port=redis.port, socket=redis.socket)})
    Miner(server.port).earn(1)
    redis.expect_accepted(1)


def test_a_redis_user_needs_only_our_keys_and_no_dangerous_command(serve, redis):
    redis("acl", "setuser", "pool", "on", ">secret", "~assay:*", "+@all", "-@dangerous")
    server = serve(redis={"url": f"redis://pool:secret@127.0.0.1:{redis.port}"}, http=HTTP,
                   algo="sha256d", port={"difficulty": 1e-12},
                   source={"type": "demo", "network_difficulty": 1e-9, "confirmations": 1})
    redis.expect_block(V1Miner(server.port).find_block(), "confirmed")
    for path in "pools", "pools/main/miners", "pools/main/blocks", "pools/main/shares", "bans":
        assert Web(server).request(f"/api/{path}", token=TOKEN).status == 200
    expect_no_difference(server)
    assert redis("acl", "log") == []


def test_a_wrong_password_is_named_and_not_logged(serve, redis):
    redis("config", "set", "requirepass", "right")
    server = serve(wait=False, redis={"url": f"redis://:hunter2@127.0.0.1:{redis.port}"})
    server.wait_for_log("WRONGPASS")
    assert "hunter2" not in server.log()


def test_nodes_add_up(serve, redis):
    miners = [Miner(serve(node=node).port) for node in (1, 2)]
    for miner in miners * 2:
        miner.earn(2)
    redis.expect_accepted(8)


@pytest.mark.parametrize("voiding_fails", [False, True])
def test_a_failed_sync_is_busy_and_never_credited(serve, redis, faults, voiding_fails):
    server = serve(env=faults.env)
    miner = Miner(server.port)
    miner.earn(1)
    shares = miner.mine(3)
    if voiding_fails:
        faults.on("truncate-fails")
    faults.on("sync-fails")
    assert miner.submit_all(shares) == ["busy"] * 3
    faults.off("sync-fails")
    if voiding_fails:
        assert miner.submit(shares[0]) == "busy"
        faults.off("truncate-fails")
    assert miner.submit(shares[0]) == "accepted"
    server.stop()
    busy = 3 + voiding_fails
    redis.expect_totals({"accepted": 2, "work": 2, "rejected": busy, "rejected:busy": busy})


def test_a_tail_that_could_not_be_voided_is_voided_at_the_stop(serve, redis, faults):
    server = serve(env=faults.env)
    miner = Miner(server.port)
    for fault in "truncate-fails", "sync-fails":
        faults.on(fault)
    assert miner.submit(miner.mine(1)[0]) == "busy"
    for fault in "truncate-fails", "sync-fails":
        faults.off(fault)
    server.stop()
    assert "torn tail" not in server.start().log()
    redis.expect_totals({"rejected": 1, "rejected:busy": 1})


def test_a_full_disk_is_busy_until_it_clears(serve, redis):
    server = serve()
    miner = Miner(server.port)
    miner.earn(20)
    share, limit = miner.mine(1)[0], resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE,
                     (server.segments()[-1].stat().st_size + 50, limit[1]))
    assert miner.submit(share) == "busy"
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limit)
    assert miner.submit(share) == "accepted"
    redis.expect_totals({"accepted": 21, "work": 21, "rejected": 1, "rejected:busy": 1})


def earn_one_frame_each(server, count):
    """Returns the segment's size after each."""
    miner, ends = Miner(server.port), []
    for share in miner.mine(count):
        assert miner.submit(share) == "accepted"
        ends.append(server.segments()[-1].stat().st_size)
    return ends


def test_a_torn_tail_is_cut_and_damage_in_the_middle_is_reported(serve, redis):
    server = serve()
    redis.stop()
    ends = earn_one_frame_each(server, 5)
    server.kill()
    contents = bytearray(server.segments()[0].read_bytes()[:ends[4] - 7])
    contents[ends[0] + 13] ^= 1  # the second frame's length
    server.segments()[0].write_bytes(contents)
    Miner(server.start().port).earn(1)
    assert "torn tail" in server.log()
    redis.start()
    redis.expect_accepted(4)
    server.wait_for_log("gap in the journal")
    assert redis.hash("assay:node:1")["journal_gaps"] == "1"


def test_segments_go_only_once_redis_has_them_and_an_older_rollback_is_reported(serve, redis):
    server = serve(journal={"max_size": "1 MiB"})
    redis.stop()
    miner = Miner(server.port)
    for _ in range(40):
        miner.submit_all([miner.share("00000000", "00" * 32, {"job_id": "x"})] * 1000)
    time.sleep(2.5)
    assert server.segments()[0].name == "0000000000000001.log"
    redis.start()
    redis.expect_totals({"rejected": 40000, "rejected:unknown_job": 40000})
    wait_for(lambda: sum(s.stat().st_size for s in server.segments()[-8:]) <= 2**20
             and len(server.segments()) <= 8)
    assert "gap" not in server.log()
    redis("flushall")
    server.wait_for_log("gap in the journal")


def test_a_data_dir_that_is_restored_or_lost_has_its_new_shares_counted(serve, redis, tmp_path):
    server = serve()
    data = server.journal.parent
    Miner(server.port).earn(1)
    shutil.copytree(data, tmp_path / "backup")
    earn_one_frame_each(server, 4)
    server.stop()
    shutil.rmtree(data)
    shutil.copytree(tmp_path / "backup", data)
    Miner(server.start().port).earn(2)
    server.stop()
    redis.expect_accepted(7)
    shutil.rmtree(data)
    redis("hset", "assay:node:1", "epoch", 4000000000)
    Miner(server.start().port).earn(3)
    redis.expect_accepted(10)
    assert (data / "epoch").read_text() == "4000000001\n"


def test_a_data_dir_serves_one_process_and_one_node(serve):
    first = serve()
    second = serve(wait=False, data_dir=first.journal.parent)
    assert second.process.wait(60) == 1 and "another assay is using" in second.log()
    first.stop()
    third = serve(wait=False, data_dir=first.journal.parent, node=2)
    assert third.process.wait(60) == 1 and "belongs to node 1" in third.log()


def test_a_frozen_redis_does_not_hold_up_miners(serve, redis):
    server = serve()
    redis.process.send_signal(signal.SIGSTOP)
    Miner(server.port).earn(3)
    server.wait_for_log("no answer in time")
    redis.process.send_signal(signal.SIGCONT)
    redis.expect_accepted(3)
