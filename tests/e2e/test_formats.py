"""What any release has stored opens whole. The files in tests/formats never change."""
import json
import shutil

import pytest

from crowd import audit, expect_no_difference
from harness import ROOT, wait_for
from journals import FIND, SEEDED_JOB, Segment
from miners import V1Miner
from test_blocks import expect_rounds, withheld
from test_replay import replay
from web import HTTP, Web
from wire import Wire

FORMATS = ROOT / "tests/formats"
CONFIRMED = "2d6cc512d3386a5e616d7417355797fdd97bf579f2719dcd462fa158314929ee"
PENDING = "0bfb5613014c7ed9a130a4b400b6369574f742c9da815639bcb5266f44389868"


def block_state(redis, block):
    return redis.hash(f"assay:{{v1}}:block:{block}").get("state")


def test_a_journal_of_format_1_opens_whole(serve, redis, tmp_path):
    shutil.copytree(FORMATS / "journal-1", tmp_path / "old/journal")
    server = serve(data_dir=tmp_path / "old", more_pools={"v1": {"algo": "sha256d"}})
    common = {"accepted": 22, "rejected": 22, "rejected:malformed": 3, "rejected:unauthorized": 4,
              "rejected:unknown_job": 3, "rejected:stale": 2, "rejected:duplicate": 4}
    redis.expect_totals({**common, "work": 44, "rejected:low_difficulty": 3,
                         "rejected:bad_hash": 3})
    redis.expect_totals({**common, "work": "0.00000002", "rejected:low_difficulty": 6}, pool="v1")
    assert redis.hash("assay:{v1}:round") == {"miner0": "0.00000002"}
    assert len(redis.stream()) == len(redis.stream("v1")) == 44
    assert "53 shares hashed again" in expect_no_difference(server, "--rehash")


@pytest.mark.plain
def test_a_journal_of_format_2_opens_whole(serve, redis, tmp_path):
    segment = Segment(FORMATS / "journal-2/0000000000000001.log")
    assert segment.format == 2 and segment.records(SEEDED_JOB) and segment.records(FIND)
    shutil.copytree(FORMATS / "journal-2", tmp_path / "old/journal")
    server = serve(data_dir=tmp_path / "old", more_pools={"v1": {"algo": "sha256d"}})
    redis.expect_totals({"accepted": 2, "work": 2, "rejected": 1, "rejected:bad_hash": 1})
    redis.expect_totals({"accepted": 6, "work": "0.000000000006"}, pool="v1")
    assert "9 shares hashed again" in expect_no_difference(server, "--rehash")
    assert [block_state(redis, block) for block in (CONFIRMED, PENDING)] == ["confirmed", "pending"]
    assert redis.hash("assay:{v1}:round:1799088951915") == {"bob": "0.000000000003"}


def test_a_memo_and_a_found_block_open_whole(serve, redis, tmp_path):
    data = tmp_path / "old"
    shutil.copytree(FORMATS / "journal-2", data / "journal")
    shutil.copy(FORMATS / "memo-1.json", data / "memo.json")
    (data / "blocks/pool-v1").mkdir(parents=True)
    shutil.copy(FORMATS / "find-1.json", data / f"blocks/pool-v1/{PENDING}.json")
    server = serve(data_dir=data,
                   more_pools={"v1": {"algo": "sha256d", "source": {"type": "redis"}}})
    # The memo says that Redis once had both, so they may have been paid.
    wait_for(lambda: withheld(server) == {CONFIRMED: "confirmed", PENDING: "pending"})
    sent = wait_for(lambda: redis("xrange", "assay:{v1}:candidates", "-", "+", "count", 1))
    assert json.loads((FORMATS / "find-1.json").read_text())["block"]["header"] in sent


@pytest.mark.plain
def test_a_capture_of_format_2_replays():
    done, counts = replay(FORMATS / "capture-2")
    assert done.returncode == 0 and counts == (9, 0, 0) and "cut off" not in done.stdout


def test_a_node_and_a_redis_of_release_0_1_0_go_on(mocks, serve, redis, tmp_path):
    """Its Redis has seven shares, and five more wait in its journal."""
    shutil.copytree(FORMATS / "release-0.1.0/data", tmp_path / "old")
    Wire(redis).each([json.loads(line) for line in (FORMATS / "release-0.1.0/redis.jsonl").open()])
    server = serve(data_dir=tmp_path / "old", algo="sha256d", port={"difficulty": 1e-12}, http=HTTP,
                   source={"type": "bitcoind", "urls": [mocks(1)[0].url], "address": "addrpool",
                           "confirmations": 1})
    web = Web(server)
    web.await_shares(12)
    assert {(each["miner"], each["accepted"], each["rejected"]) for each in
            web.pages("/api/pools/main/miners?limit=9")} == {("addrA", 7, 2), ("b:ob", 2, 1)}
    assert web("/api/pools/main")["round"]["work"] == "0.000000000009"
    assert "9 shares hashed again" in expect_no_difference(server, "--rehash")

    redis.expect_block(V1Miner(server.port, "addrA.rig").find_block(), "confirmed")
    expect_rounds(redis, {20: {"addrA": 8, "b%3Aob": 2}})
    assert web("/api/pools/main/miners/addrA/workers/rig")["accepted"] == 8
    assert [Segment(path).format for path in server.segments()] == [1, 2]
    assert "13 of them with the stream" in expect_no_difference(server, "--rehash")
    redis("hincrby", "assay:{main}:miner:b%3Aob", "accepted", 1)
    assert audit(server).returncode == 1
