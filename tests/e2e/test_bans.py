"""Who is banned and who is not. Miners get their addresses from PROXY headers."""
import pytest

from front import connect, proxy_header
from harness import wait_for
from miners import Miner, V1Miner, v1_verdict
from web import HTTP, TOKEN, Web


@pytest.fixture
def serve_strictly(serve):
    def start(algo="sha256d", difficulty=1e-12, **options):
        return serve(algo=algo, port={"difficulty": difficulty, "proxy_from": ["127.0.0.1"]},
                     never_ban=["10.0.0.0/8"], bans={"strikes": 4}, **options)
    return start


def join(server, host, login="alice", **options):
    return V1Miner(connect(server.port, proxy_header(host)), login, **options)


def is_barred(server, host, login="alice"):
    reply = join(server, host, greet=False).call("mining.authorize", [login, "x"])
    return v1_verdict(reply) == "unauthorized" and "banned" in reply["error"][1]


def misbehave(miner, count=4):
    assert miner.submit_all([miner.share()[:3]] * count) == ["malformed"] * count


def test_a_flaky_rig_is_banned_and_its_neighbours_are_not(serve_strictly):
    server = serve_strictly()
    neighbour = join(server, "192.0.2.1", "alice.good")
    neighbour.earn(1)
    for rig in range(7):
        flaky = join(server, "192.0.2.1", f"alice.{rig}")
        misbehave(flaky)
        assert flaky.message() is None and is_barred(server, "192.0.2.1", f"alice.{rig}")
    neighbour.earn(1)
    assert not is_barred(server, "192.0.2.1", "alice.new")
    assert not is_barred(server, "192.0.2.2", "alice.0")


def test_neither_new_names_nor_new_connections_escape_a_ban(serve_strictly):
    server = serve_strictly()
    for number in range(10):
        misbehave(join(server, f"2001:db8::{number + 1}", f"name{number}"), 2)
    assert is_barred(server, "2001:db8::ffff", "anyone")
    assert not is_barred(server, "2001:db8:0:1::1", "anyone")


def test_only_bad_shares_that_outnumber_good_ones_count(serve_strictly):
    server = serve_strictly()
    miner = join(server, "192.0.2.1")
    share = miner.share()
    assert miner.submit_all([share] * 10 + [[share[0], "00" * 8, *share[2:]]] * 10)[1:] == (
        ["duplicate"] * 9 + ["unknown_job"] * 10)
    for _ in range(10):
        miner.earn(2)
        misbehave(miner, 2)
    misbehave(join(server, "10.1.2.3"), 50)
    assert not is_barred(server, "192.0.2.1") and not is_barred(server, "10.1.2.3")


def test_forged_shares_are_banned_in_both_dialects(serve_strictly):
    server = serve_strictly(difficulty=1000)
    miner = join(server, "192.0.2.1")
    assert miner.submit_all([miner.share() for _ in range(4)]) == ["low_difficulty"] * 4
    assert is_barred(server, "192.0.2.1")

    server = serve_strictly("cn/0", 1, node=2)
    forger = Miner(connect(server.port, proxy_header("192.0.2.7")))
    assert forger.submit_all(forger.forge(4)) == ["bad_hash"] * 4 and forger.message() is None
    again = Miner(connect(server.port, proxy_header("192.0.2.7")), None)
    assert "banned" in again.call("login", {"login": "alice"})["error"]["message"]


def test_shares_that_we_could_not_store_ban_no_one(serve_strictly, faults):
    miner = join(server := serve_strictly(env=faults.env), "192.0.2.1")
    faults.on("sync-fails")
    assert miner.submit_all([miner.share() for _ in range(30)]) == ["busy"] * 30
    faults.off("sync-fails")
    assert not is_barred(server, "192.0.2.1")


@pytest.mark.threads
def test_bans_are_shared_listed_and_lifted(serve_strictly):
    first, second = serve_strictly(http=HTTP), serve_strictly(node=2, http=HTTP)
    misbehave(join(first, "192.0.2.1", "<b>.rig 1"))
    wait_for(lambda: is_barred(second, "192.0.2.1", "<b>.rig 1"))
    first.stop()
    assert is_barred(first.start(), "192.0.2.1", "<b>.rig 1")

    web = Web(second)
    web("/api/bans", 401)
    web("/api/bans/192.0.2.1", 401, method="DELETE")
    web("/api/bans/nonsense", 400, method="DELETE", token=TOKEN)
    ban, = web("/api/bans", token=TOKEN)["bans"]
    assert (ban["source"], ban["rig"]) == ("192.0.2.1", "%3Cb%3E.rig%201")
    assert web("/api/bans/192.0.2.1", method="DELETE", token=TOKEN) == {"lifted": 1}
    wait_for(lambda: not is_barred(first, "192.0.2.1", "<b>.rig 1"))
    assert web("/api/bans", token=TOKEN) == {"bans": []}
