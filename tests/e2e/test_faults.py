"""Faults under load. The miners' own count of what they were told is the truth."""
import random
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from crowd import POOL, Crowd, expect_no_difference
from harness import wait_for
from miners import V1Miner
from test_bans import is_barred, join, misbehave
from web import HTTP, Web
from wire import Relay, Wire

DAY = 86400


def await_recording(redis):
    """Of shares that are not there yet."""
    def accepted():
        return int(redis.totals().get("accepted", 0))
    before = accepted()
    wait_for(lambda: accepted() > before)


def test_kill_9_at_random_moments(serve, redis):
    crowd = Crowd(serve(**POOL, journal={"max_size": "2 MiB"}), pause=0.002)
    for _ in range(4):
        crowd.await_more()
        time.sleep(random.random() / 20)
        crowd.crash()
    crowd.await_more()
    crowd.settle(redis)


def test_redis_is_killed_restored_emptied_frozen_and_slow_to_load(serve, redis):
    crowd = Crowd(server := serve(**POOL))
    await_recording(redis)
    redis("save")
    await_recording(redis)
    redis.stop()
    crowd.await_more()
    redis.start()
    server.wait_for_log("Redis has lost shares")

    await_recording(redis)
    redis("flushall")
    await_recording(redis)
    redis.process.send_signal(signal.SIGSTOP)
    crowd.await_more()
    redis.process.send_signal(signal.SIGCONT)

    redis("eval", "for i = 1, 600 do redis.call('SET', i, ('x'):rep(1100)) end", 0)
    redis("config", "set", "rdbcompression", "no")
    redis("save")
    redis.stop()
    redis.options = "--key-load-delay 100000 --loading-process-events-interval-bytes 1024".split()
    with ThreadPoolExecutor() as threads:
        threads.submit(redis.start)
        server.wait_for_log("LOADING")
        crowd.await_more()
        redis("config", "set", "key-load-delay", 0)
    crowd.settle(redis)


def test_redis_refuses_in_every_way(serve, redis):
    crowd = Crowd(server := serve(**POOL))
    with socket.socket() as no_master:
        no_master.bind(("127.0.0.1", 0))
        for says, spoil, mend in [
                ("OOM", "config set maxmemory 1", "config set maxmemory 0"),
                ("READONLY", "replicaof %s %d" % no_master.getsockname(), "replicaof no one"),
                ("NOSCRIPT", "script flush", "ping"),
                ("may not run EXPIRE", "acl setuser default -expire", "acl setuser default +@all")]:
            await_recording(redis)
            redis(*spoil.split())
            server.wait_for_log(says)
            crowd.await_more()
            redis(*mend.split())
    assert crowd.settle(redis) == crowd.verdicts


def test_calls_that_are_lost_unanswered_or_late_count_once(serve, redis):
    wire, late = Wire(redis), []
    fates = ["lost", "unanswered", "late", None, None, "late", "unanswered", None, "lost"]

    def interfere(call):
        fate = fates.pop(0) if fates else None
        if fate == "unanswered":
            wire(*call)
        if fate == "late":
            late.append(call)
        elif late:  # it arrives while the node is sending the same shares again
            wire(*late.pop())
        return fate

    crowd = Crowd(serve(**POOL, redis={"url": Relay(redis, interfere).url}))
    wait_for(lambda: not fates)
    assert crowd.settle(redis) == crowd.verdicts


@pytest.mark.parametrize("broken", [["disk-is-full"], ["sync-fails", "file-sync-fails"],
                                    ["sync-fails", "truncate-fails"]], ids="+".join)
def test_a_failing_disk_gives_busy_that_is_counted_but_not_credited(serve, redis, faults, broken):
    crowd = Crowd(serve(**POOL, env=faults.env))

    def switch(to, verdict):
        for fault in reversed(broken):
            to(fault)
        if verdict:
            crowd.await_more(verdict)

    crowd.await_more()
    switch(faults.on, "busy")
    switch(faults.off, "accepted")
    redis_busy = str(crowd.verdicts["busy"])
    wait_for(lambda: redis.totals().get("rejected:busy") == redis_busy)
    switch(faults.on, "busy")
    crowd.stop()  # so that the crash finds a tail whose shares have all been answered
    crowd.crash(lambda: switch(faults.off, None))
    assert crowd.settle(redis)["accepted"] == crowd.verdicts["accepted"]


def test_a_clock_that_jumps_costs_no_share_no_segment_and_no_lease(serve, redis, faults):
    server = serve(**POOL, env=faults.env, http=HTTP, journal={"max_size": "1 MiB"})
    web, early = Web(server), V1Miner(server.port, "early")
    while len(server.segments()) < 2:
        early.submit_all([early.share() for _ in range(500)])
    crowd = Crowd(server, burst=1)
    for seconds_ahead, jump in (40 * DAY, 40 * DAY), (-40 * DAY, -80 * DAY), (0, 40 * DAY):
        jumps = server.log().count(f"the clock has jumped by {jump} ")
        faults.set("clock-is-off", seconds_ahead)
        wait_for(lambda: server.log().count(f"the clock has jumped by {jump} ") > jumps)
        crowd.await_more()
    crowd.await_more()
    assert server.segments()[0].name == "0000000000000001.log"
    assert redis("exists", "assay:node:1:lease") == ["1"]
    expect_no_difference(server, "--rehash")
    listed = web.pages("/api/pools/main/miners?limit=9")
    assert [each["miner"] for each in listed] == ["early", "m0", "m1"]
    assert all(each["last_seen"] / 1000 < time.time() + 1 and each["hashrate"]["1h"]
               for each in listed)
    assert redis("zcount", "assay:{main}:miners", time.time() + 1, "+inf") == ["0"]
    crowd.stop()


def test_restarts_under_a_wrong_clock_count_every_share_once(serve, redis, faults):
    crowd = Crowd(serve(**POOL, env=faults.env))
    for seconds_ahead in 40 * DAY, -40 * DAY, 0:
        crowd.await_more()
        crowd.crash(lambda: faults.set("clock-is-off", seconds_ahead))
    crowd.await_more()
    crowd.settle(redis)


def test_a_ban_follows_the_clock_and_no_jump_bans_anyone(serve, faults):
    server = serve(algo="sha256d", port={"difficulty": 1e-12, "proxy_from": ["127.0.0.1"]},
                   never_ban=[], bans={"strikes": 4}, env=faults.env)
    honest = join(server, "192.0.2.1")
    misbehave(join(server, "192.0.2.2"))
    for seconds_ahead, is_banned in (-40 * DAY, True), (0, True), (40 * DAY, False):
        faults.set("clock-is-off", seconds_ahead)
        honest.earn(5)
        assert is_barred(server, "192.0.2.2") == is_banned
