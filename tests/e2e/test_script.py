"""Redis does not roll back a script that fails, so ours must fail before it writes."""
import re

import pytest

from crowd import POOL, expect_no_difference
from harness import wait_for
from miners import V1Miner
from test_layouts import STRANGER, Cryptonote, Nomp
from wire import Refusal, Relay, Wire


def calls_of_a_pools_life(kind, serve, redis):
    """Shares, an orphan and a confirmed block. Each call comes with the keys from before it."""
    wire, calls = Wire(redis), []
    relay = Relay(redis, lambda call: calls.append((call, wire.snapshot())))
    site = kind(lambda **options: serve(**options, redis={"url": relay.url}), redis)
    site.options = site.options or {"algo": "cn-pico"}
    server = site.start()
    miner = site.miner(server, "alice.rig")
    site.earn(miner, 1)
    site.find(miner)
    site.grow(STRANGER)
    miner.wait_for_job()
    block = site.find(miner)
    site.earn(miner, 1)
    site.grow(block, STRANGER, STRANGER)
    redis.expect_block(block, "confirmed")
    server.stop()
    return calls


def keys_touched(redis, call):
    monitor, keys = Wire(redis), set()
    monitor("monitor")
    reply, _ = Wire(redis).each([call, ["echo", "the end"]])
    assert not isinstance(reply, Refusal), reply
    while b'"the end"' not in (line := monitor.replies.readline()):
        keys.update(re.findall(rb'^\S+ \[0 lua\] "\w+" "([^"]+:[^"]+)"', line))
    return keys


@pytest.mark.plain
@pytest.mark.parametrize("kind", [Nomp, Cryptonote])
def test_any_key_of_the_wrong_type_stops_a_call_before_its_first_write(kind, serve, redis):
    wire, tried = Wire(redis), set()
    for call, before in calls_of_a_pools_life(kind, serve, redis):
        wire.restore(before)
        keys = keys_touched(redis, call)
        tried |= keys
        wire.restore(before)
        for key in keys:
            plant = "sadd" if key.endswith(b"closings") else "rpush"
            *_, start, reply, end = wire.each([
                ["del", key], [plant, key, 1], ["info", "persistence"], call,
                ["info", "persistence"]])
            if isinstance(reply, Refusal):
                writes = [re.search(rb"changes_since_last_save:(\d+)", each)[1]
                          for each in (start, end)]
                assert writes[0] == writes[1] and key.decode() in reply, (key, reply)
                wire.each([["del", key]] + [["restore", key, 0, before.get(key)]] * (key in before))
            else:  # it only replaces, deletes or expires that key
                wire.restore(before)
    assert {b"assay:{main}:" + name for name in [
        b"totals", b"parts", b"shares", b"history:alice", b"miner_names", b"found:alice",
        b"withheld", b"closings", b"layout:rounds"]} | {b"main:hashrate"} <= tried


def test_a_stream_that_is_full_repeats_nothing_in_another(serve, redis):
    server = serve(**POOL, more_pools={"other": POOL})
    redis("xadd", "assay:{other}:shares", f"{2**64 - 1}-{2**64 - 1}", "shares", "")
    redis("config", "set", "min-replicas-to-write", 1)  # so that one call has both pools
    for port in server.ports:
        miner = V1Miner(port)
        assert miner.submit(miner.share()) == "accepted"
    redis("config", "set", "min-replicas-to-write", 0)
    server.wait_for_log("its ids are used up")
    assert redis.stream() == []
    redis("del", "assay:{other}:shares")
    wait_for(redis.stream)
    expect_no_difference(server)
