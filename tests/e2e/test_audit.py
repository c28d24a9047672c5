"""assay audit finds what is planted, and nothing else."""
import pytest

from crowd import POOL, Crowd, audit, expect_no_difference
from harness import wait_for
from journals import BLOCK, JOB, SHARE, Segment
from miners import Miner, V1Miner
from wire import Wire

KEY = "assay:{main}:"


def expect_difference(server, words, *options):
    done = audit(server, "--wait", 0, *options)
    assert done.returncode == 1 and words in done.stdout, done


def plant_each(server, redis, plants):
    wire = Wire(redis)
    sound = wire.snapshot()
    for commands, words in plants:
        for command in commands.split("; "):
            verb, key, *rest = command.split()
            wire(verb, key if key.startswith("assay:") else KEY + key, *rest)
        expect_difference(server, words)
        wire.restore(sound)
    expect_no_difference(server)


def earn_and_err(server, name):
    miner = V1Miner(server.port, name)
    shares = [miner.share() for _ in range(3)]
    assert miner.submit_all(shares + shares[:1]) == ["accepted"] * 3 + ["duplicate"]


def test_each_difference_in_redis_is_named(serve, redis):
    server = serve(**POOL)
    for name in "alice.rig", "b:ob":
        earn_and_err(server, name)
    server.stop()
    assert "6 accepted and 2 rejected shares compared, 8 of them" in expect_no_difference(server)
    last = redis("xrevrange", KEY + "shares", "+", "-", "count", 1)[0]
    plant_each(server, redis, [
        ("hincrby totals accepted 1", "totals: accepted is 7, but by the journal it is 6"),
        ("hset totals work 0.000000000599999999", "totals: work is 0.000000000599999999"),
        ("hset totals work 6e-10", "which Assay did not write"),
        ("del parts; hincrby totals rejected:stale 1", "rejected:stale is 1"),
        ("hincrby miner:b%3Aob rejected:duplicate -1", "miner:b%3Aob: rejected:duplicate is 0"),
        ("del worker:alice:rig", "worker:alice:rig: accepted is 0, but by the journal it is 3"),
        ("hset miner:mallory work 1", "miner:mallory: work is 1"),
        ("hset round alice 0.0000000002 b%3Aob 0.0000000004", "round: alice is 0.0000000002"),
        ("hset round mallory 1; set round_work 1.0000000006", "round: mallory is 1"),
        ("set round_work 1", "round_work: the sum is 1"),
        (f"xdel shares {last}", "shares: "),
        ("hset assay:node:1 journal_gaps 2", "journal_gaps is 2")])
    redis("flushall")
    expect_difference(server, "Redis has yet to get 8 shares")
    redis("set", KEY + "totals", "x")
    assert "WRONGTYPE" in (done := audit(server, "--wait", 0)).stderr and done.returncode == 1
    redis.stop()
    assert "cannot reach Redis" in (done := audit(server)).stderr and done.returncode == 1


def test_with_other_nodes_and_segments_past_retention(serve, redis):
    first = serve(**POOL, journal={"max_size": "1 MiB"})
    second = serve(**POOL, node=2)
    earn_and_err(second, "alice")
    miner = V1Miner(first.port)
    while first.segments()[0].name == "0000000000000001.log":
        if len(first.segments()) < 11:
            miner.submit_all([miner.share() for _ in range(500)])
    earn_and_err(first, "bob")
    for server in first, second:
        server.stop()
    assert "more are from other journals or past retention" in expect_no_difference(
        first, "--rehash")
    expect_no_difference(second, "--rehash")
    parts = redis.hash(KEY + "parts")
    own = f"{Segment(first.segments()[-1]).journal_id:016x}:{int(first.segments()[-1].stem, 16)}"
    forged = parts[own].replace('"rejected":"1"', '"rejected":"2"')
    plant_each(first, redis, [
        ("hincrby totals accepted 1", "by the sum of its parts"),
        ("hincrby totals accepted -1", "by the sum of its parts"),
        (f"hincrby totals rejected 1; hset parts {own} {forged}", first.segments()[-1].name),
        ("hincrby miner:alice accepted 1", "miner:* together"),
        ("hincrby miner:bob accepted -1; hincrby miner:alice accepted 1", "at least 3"),
        ("hset round bob 0", "round: bob is 0"),
        ("del shares", "shares: it is empty")])
    first.segments()[2].unlink()
    expect_difference(first, "records are damaged or missing")


def test_parts_of_segments_that_are_gone_are_merged(serve, redis):
    server = serve(**POOL, journal={"max_size": "1 MiB", "retention_hours": 0})
    miner = V1Miner(server.port)
    while redis.hash(KEY + "parts").get("rest", "{}") == "{}":
        miner.submit_all([miner.share() for _ in range(1500)])
        wait_for(lambda: len(server.segments()) == 1)
    expect_no_difference(server)


@pytest.mark.threads
def test_on_live_nodes(serve, redis):
    crowds = [Crowd(serve(**POOL, node=node), pause=0.01) for node in (1, 2)]
    for crowd in crowds * 2:
        crowd.await_more()
        expect_no_difference(crowd.server, "--rehash")
    redis("hincrby", KEY + "totals", "accepted", 1)
    expect_difference(crowds[0].server, "totals: accepted")
    for crowd in crowds:
        crowd.stop()


def test_rounds_that_are_closed_or_paid(mocks, serve_mocks, redis):
    server = serve_mocks(mocks(1), confirmations=1)
    miner = V1Miner(server.port, "addrA")
    for _ in range(2):
        job = miner.job
        miner.earn(2)
        redis.expect_block(miner.find_block(), "confirmed")
        if miner.job is job:
            miner.wait_for_job()
    miner.earn(2)
    server.stop()
    redis("del", KEY + "round:20")
    plant_each(server, redis, [
        ("hset round:21 addrB 1", "round:21: the sum is 1.000000000003, but by its block"),
        ("hset round addrA 0.000000000001; set round_work 0.000000000001", "round: addrA")])


def forge_each(server, forgeries):
    """Each changes the journal and keeps its checksums sound."""
    path = server.segments()[0]
    sound = path.read_bytes()
    for forge, words in forgeries:
        segment = Segment(path)
        forge(segment)
        segment.save()
        expect_difference(server, words, "--rehash")
        path.write_bytes(sound)


def change(kind, index, field, value):
    def forge(segment):
        segment.records(kind)[index][field] = value
    return forge


def repeat_first_share(segment):
    first, second = segment.records(SHARE)[:2]
    second[:] = first


def test_forged_cryptonote_shares_in_the_journal(serve, redis):
    server = serve(algo="cn-pico")
    miner = Miner(server.port)
    miner.earn(2)
    assert miner.submit(forged := miner.forge(1)[0]) == "bad_hash"
    server.stop()
    assert "3 shares hashed again" in expect_no_difference(server, "--rehash")
    forge_each(server, [
        (change(SHARE, 0, 5, bytes(32)), "is accepted, but its hash is not the one that the miner"),
        (change(SHARE, 0, 2, 7), "is bad_hash, but its hash is right"),
        (change(JOB, 0, 6, 1000), "its target is not that of its difficulty"),
        (repeat_first_share, "accepted twice")])

    # A forgery that Redis has been made to agree with shows only in its hash.
    segment = Segment(server.segments()[0])
    change(SHARE, 2, 2, 0)(segment)
    segment.save()
    redis("flushall")
    server.start().stop()
    expect_no_difference(server)
    expect_difference(server, "--job {job_id} --nonce {nonce} is accepted".format(**forged),
                      "--rehash")


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_forged_v1_shares_in_the_journal(serve, redis, backend):
    server = serve(algo="sha256d", port={"difficulty": 5e-10})
    miner = V1Miner(server.port)
    miner.submit_all([miner.share() for _ in range(40)])
    server.stop()
    verdicts = [line[1] for line in redis.stream()]  # in the journal's order, unlike the replies
    assert "40 shares hashed" in expect_no_difference(server, "--rehash", "--backend", backend)
    if backend == "cpu":
        forge_each(server, [
            (change(SHARE, verdicts.index("low_difficulty"), 2, 0), "its hash is above the target"),
            (change(SHARE, verdicts.index("accepted"), 4, bytes(20)), "--nonce " + "00" * 20),
            (change(BLOCK, 0, 1, b"\0"), "no longer holds its job's block")])


def test_damage_in_the_first_or_last_frame(serve):
    server = serve(**POOL)
    for name in "alice", "bob":
        earn_and_err(server, name)
    server.stop()
    path = server.segments()[0]
    sound = path.read_bytes()
    for at, words in (70, "damaged or missing"), (len(sound) - 1, "by the journal it is"):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1:])
        expect_difference(server, words)
