"""Captures, and assay replay."""
import json
import re
import time
from collections import Counter

import pytest

from harness import ROOT, make_config, run
from miners import Miner, V1Miner
from test_load import MIX, load


def replay(path, *options, **keywords):
    done = run("replay", path, "--backend", "cpu", *options, **keywords)
    counts = re.search(r"(\d+) verdicts compared .*: (\d+) differ. (\d+) shares", done.stdout)
    return done, tuple(map(int, counts.groups())) if counts else None


@pytest.fixture
def capture(tmp_path):
    return tmp_path / "traffic.cap"


@pytest.mark.threads
@pytest.mark.parametrize("algo, difficulty, rate", [("cn-pico", 2, 40), ("skein", 5e-10, 2000)])
def test_speed_changes_no_verdict(serve, capture, algo, difficulty, rate):
    server = serve(algo=algo, block_seconds=1.2, capture={"path": str(capture)},
                   port={"difficulty": difficulty, "vardiff": True, "share_seconds": 0.1})
    # A busy machine finds only a handful of shares in a run, or none.
    mix, report = MIX.replace("stale=5", "stale=25"), Counter()
    for _ in range(10):
        _, more = load(server.port, "--algo", algo, "--miners", 2, "--rate", rate, "--seconds", 3,
                       "--mix", mix, "--churn", 1)
        report.update({key: more[key] for key in ("answered", "accepted", "stale")})
        if report["accepted"] and report["stale"]:
            break
    server.stop()
    assert report["accepted"] and report["stale"]
    for speed in [], ["--speed", 3]:
        done, counts = replay(capture, *speed)
        assert done.returncode == 0 and counts == (report["answered"], 0, 0), done.stdout
        assert "cut off" not in done.stdout


def test_no_password_is_captured(serve, capture):
    server = serve(capture={"path": str(capture)}, more_pools={"v1": {"algo": "sha256d"}})
    miner = Miner(server.ports[0], **{"pass": "hunter2,d=3", "password": "hunter2"})
    other = V1Miner(server.ports[1], password="hunter2")
    for each in miner, other:
        each.call("login", {"login": "bob", "pass": "hunter2"})
        each.call("mining.authorize", ["bob", "hunter2"])
        each.call("getjob", {"pass": "hunter2"})
        each.call("mining.authorize", [{"user": "bob", "pass": "hunter2"}])
        each.send(b'{"method":"keepalived","params":[' + b"1e9," * 3000 + b"0]}\n")
        each.reply()
        each.send(b'{"method":"login","params":{"pass":"hunter2"\n')
        each.reply()
    miner.earn(1)
    server.stop()
    assert b"hunter2" not in capture.read_bytes() and b"alice" in capture.read_bytes()
    assert replay(capture)[1] == (3, 0, 0)


def test_busy_shares_are_left_out_and_held_back_ones_stay_fresh(serve, capture, faults):
    server = serve(algo="sha256d", port={"difficulty": 1e-10}, block_seconds=2, env=faults.env,
                   capture={"path": str(capture)})
    miner = V1Miner(server.port)
    miner.wait_for_job()
    shares = [miner.share() for _ in range(1100)]
    faults.on("sync-fails")
    assert miner.submit(shares[0]) == "busy"
    faults.off("sync-fails")
    faults.on("sync-stalls")
    miner.send(b"".join(miner.line("mining.submit", share) for share in shares))
    miner.wait_for_job()
    faults.off("sync-stalls")
    assert all(miner.reply()["result"] for _ in shares)
    assert miner.submit(shares[0]) == "stale"
    server.stop()
    assert replay(capture)[1] == (1101, 0, 1)


def test_a_verdict_that_differs_is_listed(serve, capture, faults):
    server = serve(algo="sha256d", port={"difficulty": 1e-10}, capture={"path": str(capture)})
    miner = V1Miner(server.port)
    share = miner.share()
    assert miner.submit(share) == "accepted"
    server.stop()
    faults.on("sync-fails")
    done, counts = replay(capture, env=faults.env)
    assert done.returncode == 1 and counts == (1, 1, 0)
    assert re.search(f"line 3: captured accepted, now busy: .*{share[4]}", done.stdout)


def test_a_capture_is_bounded_never_overwritten_and_plays_up_to_a_cut(serve, capture):
    capture.write_text("precious")
    server = serve(algo="sha256d", port={"difficulty": 1e-10},
                   capture={"path": str(capture), "max_size": "1 MiB"})
    assert load(server.port, "--algo", "sha256d", "--shares", 20000)[1]["accepted"] == 20000
    server.stop()
    written = capture.with_name("traffic.cap.1")
    assert capture.read_text() == "precious" and 2**19 < written.stat().st_size <= 2**20
    assert "capture.max_size" in server.log()
    contents, compared = written.read_bytes(), []
    for damaged in [contents, contents[:600001], contents[:400000] + b"??" + contents[400002:]]:
        written.write_bytes(damaged)
        done, counts = replay(written)
        assert done.returncode == 0 and "cut off" in done.stdout and counts[1] == 0
        compared.append(counts[0])
    assert compared[0] > compared[1] > compared[2] > 0
    assert "is not a capture" in replay(capture)[0].stderr


def test_the_recorded_pace_is_kept(serve, capture):
    server = serve(algo="sha256d", capture={"path": str(capture)})
    miner = V1Miner(server.port)
    time.sleep(1.5)
    miner.submit(miner.share())
    server.stop()
    start = time.monotonic()
    assert replay(capture, "--speed", 1)[1] == (1, 0, 0)
    assert time.monotonic() - start > 1.4


def test_an_old_capture_replays_into_an_empty_redis_only(redis, tmp_path):
    """Its ntimes are long past, so this also shows that the capture sets the clock."""
    path, config = ROOT / "tests/formats/capture-1", tmp_path / "pool.json"
    config.write_text(json.dumps(make_config(tmp_path / "untouched", redis.url)))
    done, counts = replay(path, "--config", config)
    totals = {pool: redis.totals(pool) for pool in ["main", "v1"]}
    assert done.returncode == 0 and counts == (88, 0, 0)
    assert sum(int(t["accepted"]) + int(t["rejected"]) for t in totals.values()) == 88
    refused, _ = replay(path, "--config", config)
    assert refused.returncode == 1 and "already holds keys of pool main" in refused.stderr
    assert redis.totals() == totals["main"] and not (tmp_path / "untouched").exists()
