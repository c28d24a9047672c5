"""Floods of invented names, against memory, the statistics and the front ends' keys."""
import time
from decimal import Decimal

import pytest

from harness import wait_for
from miners import V1Miner
from test_layouts import Cryptonote, Nomp, expect
from web import HTTP, Web

DAY = 86400


def authorize(miner, logins):
    """Returns how many were taken."""
    miner.send(b"".join(miner.line("mining.authorize", [login, "x"]) for login in logins))
    return sum(miner.reply()["result"] is True for _ in logins)


def flood(server, logins, verdict):
    """One share from each."""
    miner = V1Miner(server.port, logins[0])
    assert authorize(miner, logins) == len(logins)
    shares = [[login, *miner.pick(False)[1:]] for login in logins]
    for share in shares if verdict == "unknown_job" else []:
        share[1] = "1"
    assert set(miner.submit_all(shares)) == {verdict}


def names(redis, kind):
    start = f"assay:{{main}}:{kind}:"
    return {key.removeprefix(start) for key in redis("keys", start + "*")}


def start(serve, redis, site, most, **options):
    site.announce()
    server = serve(source={"type": "redis"}, layout=site.layout, http=HTTP, **site.options,
                   redis={"url": redis.url, "max_workers": most}, **options)
    return server, Web(server)


def test_keys_stop_growing_and_every_share_is_still_counted(serve, redis):
    site = Nomp(serve, redis)
    (server, web), (other, _) = (start(serve, redis, site, 40, node=node) for node in (1, 2))
    flood(server, ["alice.rig"], "accepted")
    flood(server, [f"free{i}.x" for i in range(300)], "unknown_job")
    web.await_shares(301)
    assert len(names(redis, "miner")) == len(names(redis, "worker")) == 1 + 4

    flood(other, [f"farm.rig{i}" for i in range(300)], "accepted")
    web.await_shares(601)
    farm = web("/api/pools/main/miners/farm")
    assert (farm["accepted"], farm["workers"]) == (300, 10)
    recorded = [line[3] for line in redis.stream() if line[2] == "farm"]  # in the order of hashing
    assert {name: work for (name, _), work in site.rates().items() if "farm" in name} == {
        "farm": 290, **{f"farm.{rig}": 1 for rig in recorded[:10]}}

    flood(server, [f"paid{i}.x" for i in range(300)], "accepted")
    web.await_shares(901)
    assert len(names(redis, "miner")) == len(names(redis, "worker")) == 40
    keys = set(redis("keys", "*"))
    flood(other, [f"late{i}.x" for i in range(300)] + ["alice.new", "alice.rig"], "accepted")
    web.await_shares(1203)
    assert set(redis("keys", "*")) == keys
    assert web("/api/pools/main/miners/alice")["accepted"] == 3
    assert web("/api/pools/main/miners/alice/workers/rig")["accepted"] == 2
    listed = web.pages("/api/pools/main/miners?limit=100")
    assert (sum(each["accepted"] + each["rejected"] for each in listed)
            + int(redis.hash("assay:{main}:unlisted")["miners"])) == 1203
    for key in "assay:{main}:round", "main:shares:roundCurrent":
        assert sum(map(Decimal, redis.hash(key).values())) == 903 * site.unit


def test_a_name_without_a_good_share_is_soon_forgotten_and_makes_room(serve, redis):
    server, web = start(serve, redis, Nomp(serve, redis), 20)
    flood(server, ["alice.rig", "ghost.rig", "crowded.out"], "unknown_job")
    web.await_shares(3)
    flood(server, ["alice.rig"], "accepted")
    web.await_shares(4)
    for kind, end in ("miner", ""), ("worker", ":rig"):
        for name, days in ("alice" + end, 30), ("ghost" + end, 1):
            until = int(redis("zscore", f"assay:{{main}}:{kind}_roster", name)[0])
            lifetimes = [int(redis("ttl", f"assay:{{main}}:{each}:{name}")[0])
                         for each in (kind, "history")] + [until - time.time()]
            assert [round(each / DAY) for each in lifetimes] == [days] * 3
        redis("zadd", f"assay:{{main}}:{kind}_roster", 1, "ghost" + end)
        redis("del", *(f"assay:{{main}}:{each}:ghost{end}" for each in (kind, "history")))

    flood(server, ["bob.rig", "carol.rig", "dave.rig"], "unknown_job")
    web.await_shares(7)
    assert not redis("keys", "*ghost*")
    for key in "miners", "miner_names", "miner_roster":
        assert sorted(redis("zrange", "assay:{main}:" + key, 0, -1)) == ["alice", "bob", "carol"]


@pytest.mark.plain
def test_the_cryptonote_site_gets_the_work_of_unlisted_names_and_no_keys(serve, redis):
    site = Cryptonote(serve, redis)
    server, _ = start(serve, redis, site, 1)
    for login in "alice.rig", "alice.other", "bob.rig":
        site.earn(site.miner(server, login), 1)
    expect(site.rates, {("alice", True): 2, ("alice~rig", True): 1, ("alice~default", True): 1,
                        ("bob", True): 1, ("bob~default", True): 1})
    site.expect([], {None: {"alice": 2, "bob": 1}})
    assert not redis("keys", "*bob*") + redis("keys", "*other*")


@pytest.mark.plain
def test_a_node_holds_only_so_many_names(serve):
    server, logins = serve(algo="sha256d"), [f"m.{i}" for i in range(1024)]
    miners = [V1Miner(server.port, logins[0]) for _ in range(100)]
    assert sum(authorize(miner, logins) for miner in miners) == 100 * 8 + 100000
    assert authorize(miners[-1], logins[:9]) == 8
    miners[0].close()
    wait_for(lambda: authorize(miners[-1], logins[:9]) == 9)
