"""assay explain, on the journal of a running server."""
import json
import shutil
from datetime import datetime, timedelta, timezone

import pytest

from harness import ROOT, hash_lines, make_config, run
from miners import Miner, V1Miner, sha256d


def explain(config_path, *options):
    done = run("explain", "--config", config_path, "--json", *options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def bytes_of(miner, nonce):
    return miner.job["blob"][:78] + nonce + miner.job["blob"][86:]


def test_cryptonote_shares_by_miner_and_time_or_by_job_and_nonce(serve):
    server = serve(port={"difficulty": 2})
    miner, bystander = Miner(server.port, "alice.rig\x1b[2J"), Miner(server.port, "alice2")
    good, = miner.mine(1)
    low = miner.share(miner.fresh_nonce(), "ff" * 32)
    verdicts = [miner.submit(share) for share in (good, good, low, {})]
    bystander.earn(1)
    shares = explain(server.config_path, "--miner", "alice", "--time", "now", "--within", 600)
    assert [share["verdict"] for share in shares] == verdicts == [
        "accepted", "duplicate", "low_difficulty", "malformed"]
    assert shares[0].items() >= {
        "input": bytes_of(miner, good["nonce"]), "hash": good["result"], "claim": good["result"],
        "target": miner.job["target"], "difficulty": "2", "worker": "rig\x1b[2J"}.items()
    assert "not its true hash" in shares[2]["reason"] and "nothing to hash" in shares[3]["reason"]

    by_job = ["--job", good["job_id"].upper(), "--nonce", good["nonce"]]
    assert explain(server.config_path, *by_job) == shares[:2]
    text = run("explain", "--config", server.config_path, *by_job).stdout
    assert f"hash             {good['result']}\n" in text and "\x1b" not in text

    when = datetime.fromtimestamp(shares[2]["time"] / 1000, timezone(timedelta(hours=-5)))
    for time in when.isoformat(), shares[2]["time"], f"{when.astimezone(timezone.utc):%F %T.%f}":
        nearest, = explain(server.config_path, "--miner", "alice", "--time", time, "--limit", 1)
        assert nearest["time"] == shares[2]["time"]
    missed = run("explain", "--config", server.config_path, "--miner", "alice", "--time",
                 (when - timedelta(hours=1)).isoformat())
    assert missed.returncode == 1 and "has no such share from" in missed.stderr


@pytest.mark.plain
def test_a_bad_hash_names_the_variant_that_the_miner_runs(serve):
    server = serve()
    miner, variants = Miner(server.port), ["cn/r", "cn-pico"]
    for algo in variants:
        nonce = miner.fresh_nonce()
        line, = hash_lines([{"algo": algo, "input": bytes_of(miner, nonce),
                             "height": miner.job["height"]}])
        assert miner.submit(miner.share(nonce, line["hash"])) == "bad_hash"
    assert miner.submit_all(miner.forge(1) + miner.mine(1)) == ["bad_hash", "accepted"]
    shares = explain(server.config_path, "--job", miner.job["job_id"], "--reason", "rejected")
    assert [share["miner_algo"] for share in shares] == [*variants, None]
    assert "running cn/r, not cn/0" in shares[0]["reason"]


@pytest.mark.plain
def test_randomx_shares_are_hashed_with_their_seed(serve):
    server = serve(algo="rx/0", randomx_mode="light")
    miner = Miner(server.port, algo=["rx/0"])
    line, = hash_lines([{"algo": "cn/0", "input": bytes_of(miner, "01000000")}])
    assert miner.submit(miner.share("01000000", line["hash"])) == "bad_hash"
    share, = explain(server.config_path, "--job", miner.job["job_id"])
    assert (share["miner_algo"], share["seed_hash"]) == ("cn/0", miner.job["seed_hash"])


def test_v1_shares_get_their_header_from_a_block_in_another_frame(serve):
    server = serve(algo="sha256d", port={"difficulty": 5e-10})
    first, miner = V1Miner(server.port, "bob"), V1Miner(server.port)
    first.submit(first.share())
    miner.mask = 0x1fffe000
    miner.call("mining.configure", [["version-rolling"], {"version-rolling.mask": "1fffe000"}])
    sent = [miner.share(ntime_ahead=i) + ["00006000"] * (i % 2) for i in range(30)]
    verdicts = miner.submit_all(sent)
    shares = explain(server.config_path, "--miner", "alice", "--time", "now", "--limit", 30)
    assert len(shares) == 30 and set(verdicts) == {"accepted", "low_difficulty"}
    target = int(0xFFFF * 2**208 / miner.difficulty).to_bytes(32, "little").hex()
    assert {(s["input"], s["hash"], s["target"], s["verdict"]) for s in shares} == {
        (miner.header(each).hex(), sha256d(miner.header(each)).hex(), target, verdict)
        for each, verdict in zip(sent, verdicts)}
    one, = explain(server.config_path, "--job", sent[7][1], "--nonce", sent[7][4])
    assert one["input"] == miner.header(sent[7]).hex()


def test_a_journal_of_format_1_is_explained_and_damage_is_reported(tmp_path):
    shutil.copytree(ROOT / "tests/formats/journal-1", tmp_path / "journal")
    path, segment = tmp_path / "assay.json", tmp_path / "journal/0000000000000001.log"
    path.write_text(json.dumps(make_config(tmp_path, "redis://127.0.0.1")))
    ever = ["--miner", "miner0", "--time", "2027-01-01T00:00Z", "--within", 9999999, "--limit", 99,
            "--pool", "v1"]
    shares = explain(path, *ever)
    accepted = [share for share in shares if share["verdict"] == "accepted"]
    assert (len(shares), len(accepted)) == (44, 22)
    assert all(s["hash_difficulty"] >= float(s["difficulty"]) for s in accepted)
    assert not any("journal_hash" in share for share in shares)
    contents = bytearray(segment.read_bytes())
    contents[contents.index(b"FRAM", 64) + 40] ^= 1
    segment.write_bytes(contents)
    assert "damaged or missing" in run("explain", "--config", path, *ever).stderr


@pytest.mark.parametrize("options, says", [
    (["--miner", "alice"], "give --miner and --time"), (["--job", "xyz"], "hex digits"),
    *((["--miner", "alice", "--time", time], "--time must be like") for time in
      ["01/02/2026 03:00", "2026-02-30T03:00Z", "2026-01-31", "20260131", "2026-01-31 03:00 PM"])])
def test_mistakes(options, says):
    done = run("explain", "--config", "unread.json", *options)
    assert done.returncode == 2 and says in done.stderr
