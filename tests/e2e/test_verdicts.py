"""Each verdict, on the wire and in Redis."""
import signal

import pytest

from harness import wait_for
from miners import Miner, target_of, verdict, word


@pytest.mark.threads
@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_each_verdict_is_worded_and_counted(serve, redis, backend):
    miner = Miner(serve(backend=backend, port={"difficulty": 2}).port, "alice.rig1")
    attempts = miner.attempts(24)
    good, other = [s for s in attempts if word(s["result"]) <= target_of(miner.job)][:2]
    weak = next(s for s in attempts if word(s["result"]) > target_of(miner.job))
    cases = [
        (good, "accepted", None),
        (good, "duplicate", "Duplicate share"),
        ({**other, "nonce": "12345"}, "malformed", "Malformed request"),
        ({**other, "id": "0123456789abcdef"}, "unauthorized", "Unauthenticated"),
        ({**other, "job_id": "nope"}, "unknown_job", "Invalid job id"),
        (weak, "low_difficulty", "Low difficulty share"),
        ({**weak, "result": "00" * 32}, "bad_hash", "Bad hash"),
        (other, "accepted", None),
    ]
    miner.send_shares([share for share, _, _ in cases])
    for _, expected, wording in cases:
        reply = miner.reply()
        assert verdict(reply) == expected
        assert wording is None or reply["error"]["message"].startswith(wording)

    totals = {"accepted": 2, "work": 4, "rejected": 6}
    totals.update({f"rejected:{v}": 1 for _, v, _ in cases if v != "accepted"})
    redis.expect_totals(totals)
    assert redis.hash("assay:{main}:miner:alice") == redis.totals()
    assert redis.hash("assay:{main}:worker:alice:rig1") == redis.totals()
    assert redis.hash("assay:{main}:round") == {"alice": "4"}
    assert redis("zrange", "assay:{main}:miners", 0, -1) == ["alice"]
    assert redis("zrange", "assay:{main}:workers:alice", 0, -1) == ["rig1"]
    lines = [line[1:] for line in redis.stream()]
    assert sorted(line[0] for line in lines) == sorted(v for _, v, _ in cases)
    assert ["accepted", "alice", "rig1", "2", "1", good["job_id"], good["nonce"], "1"] in lines
    assert ["malformed", "alice", "rig1", "-", "-", "-", "-", "1"] in lines


def test_a_late_share_is_stale_however_late(serve, redis):
    miner = Miner(serve(block_seconds=0.3).port)
    share = miner.forge(1)[0]
    miner.wait_for_job()
    reply = miner.call("submit", share)
    assert (verdict(reply), reply["error"]["message"]) == ("stale", "Block expired")
    for _ in range(3):
        miner.wait_for_job()
    assert miner.submit(share) == "stale"
    redis.expect_totals({"rejected": 2, "rejected:stale": 2})


def test_overload_ends_in_busy_and_the_share_can_be_sent_again(serve, redis):
    server = serve(max_queue_seconds=0.01, cpu_threads=1)
    miners = [Miner(server.port) for _ in range(60)]
    shares = [miner.forge(1, "ff" * 32) for miner in miners[:-1]] + [miners[-1].mine(1)]
    server.process.send_signal(signal.SIGSTOP)
    for miner, share in zip(miners, shares):
        miner.send_shares(share)
    server.process.send_signal(signal.SIGCONT)
    verdicts = [miner.verdicts(1)[0] for miner in miners]
    assert set(verdicts[:-1]) == {"bad_hash", "busy"} and verdicts[-1] == "busy"
    assert miners[-1].submit(shares[-1][0]) == "accepted"
    redis.expect_totals({"accepted": 1, "work": 1, "rejected": 60,
                         **{f"rejected:{v}": verdicts.count(v) for v in verdicts}})


def test_one_connections_burst_is_paused_not_refused(serve, redis):
    Miner(serve(algo="cn-pico", max_queue_seconds=0.5, cpu_threads=1).port).earn(1000)
    redis.expect_accepted(1000)


def test_shares_held_back_across_a_block_are_not_stale(serve, faults):
    miner = Miner(serve(block_seconds=3, env=faults.env).port)
    miner.wait_for_job()
    share = miner.mine(1)[0]
    faults.on("sync-stalls")
    miner.send(miner.line("submit", {}))
    miner.send(b'{"method":"keepalived"}\n' * 1100)
    miner.send_shares([share])
    miner.wait_for_job()  # it overtakes all those replies
    faults.off("sync-stalls")
    assert verdict([miner.reply() for _ in range(1102)][-1]) == "accepted"


def test_the_same_bytes_earn_one_credit(serve, redis):
    server = serve()
    miner, second = Miner(server.port), Miner(server.port)
    miner.next_nonce = 0xABCDEF
    share = miner.mine(1)[0]
    shouted = {**share, "nonce": share["nonce"].upper(), "result": share["result"].upper()}
    assert miner.submit_all([shouted, share]) == ["accepted", "duplicate"]
    newer = miner.call("getjob", {"id": miner.session})["result"]
    assert miner.submit({**share, "job_id": newer["job_id"]}) == "bad_hash"
    assert second.submit({**share, "id": second.session}) == "unknown_job"
    assert second.submit(second.share(share["nonce"], share["result"])) == "bad_hash"
    wait_for(lambda: redis.totals().get("rejected") == "4")
    assert redis.totals()["accepted"] == "1"


def test_a_claim_on_the_target_is_hashed_and_one_above_is_not(serve):
    miner = Miner(serve(port={"difficulty": 2**40}).port)
    assert target_of(miner.job) == 2**24 - 1
    claims = ["ff" * 24 + value.to_bytes(8, "little").hex() for value in (2**24 - 1, 2**24)]
    shares = [miner.share(miner.fresh_nonce(), claim) for claim in claims]
    assert miner.submit_all(shares) == ["bad_hash", "low_difficulty"]


def test_a_short_target_is_judged_as_the_miner_reads_it(serve, redis):
    miner = Miner(serve(port={"difficulty": 10**8, "target_digits": 8}).port)
    assert miner.job["target"] == "2a000000"
    edge = (2**64 - 1) // 102261126
    claims = ["00" * 24 + value.to_bytes(8, "little").hex() for value in (edge, edge + 1)]
    shares = [miner.share(miner.fresh_nonce(), claim) for claim in claims]
    assert miner.submit_all(shares) == ["bad_hash", "low_difficulty"]
    assert wait_for(redis.stream)[0][4] == "102261126"


def test_names_stay_text(serve, redis):
    miner = Miner(serve().port, "<b>:a b*{x}\n", rigid='"é":%')
    miner.earn(1)
    redis.expect_accepted(1)
    name, rig = "%3Cb%3E%3Aa%20b%2A%7Bx%7D%0A", "%22%C3%A9%22%3A%25"
    assert redis.hash(f"assay:{{main}}:worker:{name}:{rig}")["accepted"] == "1"
    assert [line[2:4] for line in redis.stream()] == [[name, rig]]
