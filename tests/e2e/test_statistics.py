"""Statistics in Redis, as the API, the metrics and `assay stats` give them."""
import csv
import io
import json
import shutil
import signal
import subprocess
import time
from decimal import Decimal

import pytest

from harness import ASSAY, REASONS, ROOT, run, wait_for
from miners import MULTIPLIERS, Miner, V1Miner, sha256d, word
from web import HOSTILE_NAMES, HTTP, Web, part

MIX = "duplicate=8,low=8,forged=8,malformed=8,unknown_job=8,unauthorized=8"
WINDOWS = {"1m": 60, "15m": 900, "1h": 3600, "24h": 86400}
DAY = 86400


def stats(server, *options):
    done = run("stats", "--config", server.config_path, *options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def stats_list(server, name, *options):
    return json.loads(stats(server, name, "--json", *options))[name]


def stats_csv(server, *options):
    return list(csv.DictReader(io.StringIO(stats(server, "--csv", *options))))


def verdicts_of(account):
    assert account["rejected"] == sum(account["reasons"].values())
    return {"accepted": account["accepted"], **account["reasons"]}


def serve_v1(serve, **options):
    """Any hash is a share."""
    server = serve(algo="sha256d", port={"difficulty": 1e-10}, http=HTTP, **options)
    return server, Web(server)


def earn(server, login, count=1):
    miner = V1Miner(server.port, login)
    assert miner.submit_all([miner.share() for _ in range(count)]) == ["accepted"] * count
    miner.close()


@pytest.mark.threads
@pytest.mark.parametrize("algo, difficulty, shares", [("cn/0", 2, 50), ("sha256d", 5e-10, 3000),
                                                      ("lyra2rev2", 1.25e-7, 500)])
def test_load_redis_the_api_the_metrics_and_stats_agree(serve, redis, algo, difficulty, shares):
    server = serve(algo=algo, port={"difficulty": difficulty}, http=HTTP)
    web, start = Web(server), time.time()
    done = run("load", "--connect", f"127.0.0.1:{server.port}", "--json", "--backend", "cpu",
               "--algo", algo, "--miners", 6, "--mix", MIX, "--shares", shares)
    report = json.loads(done.stdout)
    told = {verdict: report[verdict] for verdict in ["accepted", *REASONS]}
    assert done.returncode == 0 and sum(map(bool, told.values())) >= 5
    web.await_shares(report["sent"])

    pool, stored, metrics = web("/api/pools/main"), redis.totals(), web.metrics()
    assert verdicts_of(pool) == verdicts_of(stats_list(server, "pools")[0]) == told
    assert {v: int(stored.get(v if v == "accepted" else f"rejected:{v}", 0)) for v in told} == told
    assert {v: metrics[f'assay_shares_total{{pool="main",verdict="{v}"}}'] for v in told} == told
    assert metrics['assay_share_latency_seconds_count{pool="main"}'] == report["sent"]
    row, = stats_csv(server)
    assert {v: int(row.get(v) or row[f"reasons.{v}"]) for v in told} == told
    assert f" {pool['accepted']} {pool['rejected']} " in " ".join(stats(server).split())

    work = Decimal(repr(difficulty)) * told["accepted"]
    hashes = float(work) * (2**256 / (0xFFFF * 2**208 * MULTIPLIERS[algo]) if algo != "cn/0" else 1)
    points = web("/api/pools/main/history?range=15m")["points"]
    miners, workers = web.pages("/api/pools/main/miners?limit=1"), stats_list(server, "workers")
    is_recent = time.time() - start < 45
    assert (len(miners), len(workers)) == (2, 6) and Decimal(pool["round"]["work"]) == work
    for accounts in [pool], miners, workers, points:
        assert {v: sum(verdicts_of(each)[v] for each in accounts) for v in told} == told
    for accounts in [pool], miners, workers:
        assert sum(Decimal(each["work"]) for each in accounts) == work
        for name, seconds in WINDOWS.items():
            rate = sum(each["hashrate"][name] for each in accounts)
            assert rate == pytest.approx(hashes / seconds) or (name == "1m" and not is_recent)
    listed = web.pages("/api/pools/main/shares?limit=99")
    assert {v: sum(share["verdict"] == v for share in listed) for v in told} == told


def test_the_best_share_and_last_seen_are_kept_across_calls_and_nodes(serve):
    servers = [serve(node=node, http=HTTP, more_pools={
        "v1": {"algo": "sha256d", "port": {"difficulty": 1e-10}}}) for node in (1, 2)]
    web, words, hashes = Web(servers[0]), [], []
    for turn, server in enumerate(servers * 2, 1):
        before, miner, v1 = time.time(), Miner(server.port), V1Miner(server.ports[1])
        shares, v1_shares = miner.mine(2), [v1.share(), v1.share()]
        assert miner.submit_all(shares + miner.forge(1)) == ["accepted"] * 2 + ["bad_hash"]
        assert v1.submit_all(v1_shares) == ["accepted"] * 2
        words += [word(share["result"]) for share in shares]
        hashes += [int.from_bytes(sha256d(v1.header(share)), "little") for share in v1_shares]
        web.await_shares(3 * turn)
        web.await_shares(2 * turn, "v1")
    for pool, best in ("main", 2**64 / min(words)), ("v1", 0xFFFF * 2**208 / min(hashes)):
        for path in "", "/miners/alice", "/miners/alice/workers/default":
            account = web(f"/api/pools/{pool}{path}")
            assert account["accepted"] == 8 and account["best_share"] / best == pytest.approx(1)
            assert before - 1 <= account["last_seen"] / 1000 <= time.time()
    assert [report["node"] for report in web("/api/pools/main")["nodes"]] == [1, 2]


def test_a_backlog_counts_at_the_time_of_its_shares(serve, redis, tmp_path):
    shutil.copytree(ROOT / "tests/formats/journal-1", tmp_path / "old/journal")
    web = Web(serve(data_dir=tmp_path / "old", http=HTTP))
    web.await_shares(44)
    pool, times = web("/api/pools/main"), [int(line[0]) for line in redis.stream()]
    assert pool["last_seen"] == max(times)
    assert pool["hashrate"]["1m"] == pool["hashrate"]["15m"] == 0 < pool["accepted"]


def test_blocks_and_effort(serve, redis):
    server, web = serve_v1(serve, source={"type": "demo", "network_difficulty": 1e-7,
                                          "block_seconds": 3600, "confirmations": 1})
    miner = V1Miner(server.port, "a/b.rig")
    found = miner.find_block()
    stored = redis.expect_block(found, "confirmed")
    block, = web("/api/pools/main/blocks")["blocks"]
    assert (block["id"], block["miner"], block["worker"]) == (found, "a/b", "rig")
    assert block["state"] == "confirmed" and block["height"] == int(stored["height"])
    assert block["effort"] == pytest.approx(float(stored["round_work"]) / 1e-7, rel=1e-4)
    assert web("/api/pools/main/blocks?miner=a%2Fb&worker=rig")["blocks"] == [block]
    assert web("/api/pools/main/blocks?miner=bob")["blocks"] == []
    assert stats_list(server, "blocks") == [{"pool": "main", **block}]
    for path in "", "/miners/a%2Fb", "/miners/a%2Fb/workers/rig":
        assert web("/api/pools/main" + path)["blocks"] == 1

    redis("hset", "assay:{main}:round", "bob", "0.00000005")
    redis("set", "assay:{main}:round_work", "0.00000025")
    wait_for(lambda: web("/api/pools/main")["network_difficulty"])
    assert stats_list(server, "pools")[0]["round"]["effort"] == pytest.approx(2.5, rel=1e-4)
    assert web("/api/pools/main/miners/bob")["round"]["effort"] == pytest.approx(0.5, rel=1e-4)


def test_keys_from_before_histories_are_read_whole_and_taken_over(serve, redis):
    seen, names = int(time.time()) - 100, ["bob", "carol", "dave"]
    for name in names:
        for key in f"miner:{name}", f"worker:{name}:rig":
            redis("hset", "assay:{main}:" + key, "accepted", 5, "rejected", 1, "work", "0.5",
                  "rejected:stale", 1)
        redis("zadd", "assay:{main}:miners", seen, name)
        redis("zadd", f"assay:{{main}}:workers:{name}", seen, "rig")
        redis("hset", "assay:{main}:round", name, "0.5")
    server, web = serve_v1(serve)
    assert web("/api/pools/main")["round"]["work"] == "1.5"
    for listed in web.pages("/api/pools/main/miners?limit=2"), stats_list(server, "workers"):
        assert sorted(each["miner"] for each in listed) == names
        assert {(e["accepted"], e["reasons"]["stale"], e["work"], e["last_seen"], e["best_share"])
                for e in listed} == {(5, 1, "0.5", 1000 * seen, None)}
    assert [each["miner"] for each in web.pages("/api/pools/main/miners?prefix=carol")] == ["carol"]
    earn(server, "dave.rig")
    web.await_shares(1)
    assert [each["miner"] for each in web.pages("/api/pools/main/miners?limit=2")] == names
    assert web.pages("/api/pools/main/miners?prefix=d")[0]["work"] == "0.5000000001"
    assert web.pages("/api/pools/main/miners/dave/workers?prefix=r")[0]["accepted"] == 6


def test_idle_accounts_expire_and_unpaid_work_does_not(serve, redis):
    server, web = serve_v1(serve)
    earn(server, "idle.rig")
    web.await_shares(1)
    for key in redis("keys", "assay:{main}:*idle*"):
        assert 29 * DAY < int(redis("ttl", key)[0]) < 31 * DAY
        redis("del", key)
    redis("zadd", "assay:{main}:miners", int(time.time()) - 31 * DAY, "idle")
    earn(server, "busy.rig")
    web.await_shares(2)
    for kind in "miners", "miner_names":
        assert redis("zrange", "assay:{main}:" + kind, 0, -1) == ["busy"]
    assert web("/api/pools/main/miners/idle")["round"]["work"] == "0.0000000001"


def test_a_damaged_history_starts_afresh_and_holds_up_no_share(serve, redis):
    server, web = serve_v1(serve)
    redis("set", "assay:{main}:history", "nonsense")
    assert web("/api/pools/main")["best_share"] is None
    earn(server, "alice", 2)
    web.await_shares(2)
    assert web("/api/pools/main")["hashrate"]["1h"] == pytest.approx(2e-10 * 2**32 / 3600, rel=1e-4)


def test_lists_page_filter_and_scan_no_keys(serve, redis):
    server, web = serve_v1(serve)
    logins = [f"m{miner}.w{worker}" for miner in (3, 10, 1, 2) for worker in range(3)]
    for login in logins:
        earn(server, login, 150)
    cheat = V1Miner(server.port, "m2.w1")
    assert cheat.submit_all([cheat.share()] * 4) == ["accepted"] + ["duplicate"] * 3
    web.await_shares(12 * 150 + 4)

    def names(path, key):
        return [each[key] for each in web.pages("/api/pools/main/" + path)]

    assert names("miners?limit=3", "miner") == ["m1", "m10", "m2", "m3"]
    assert names("miners?limit=1&prefix=m1", "miner") == ["m1", "m10"]
    assert names("miners?prefix=n", "miner") == []
    assert names("miners/m2/workers?limit=2", "worker") == ["w0", "w1", "w2"]
    redis("zadd", "assay:{main}:miners", int(time.time()) + 9, "m10")
    assert names("miners?order=recent", "miner")[0] == "m10"
    assert names("shares?limit=97", "nonce") == [line[7] for line in reversed(redis.stream())]
    assert names("shares?limit=77&miner=m1", "miner") == ["m1"] * 450
    assert names("shares?limit=2&miner=m2&worker=w1&reason=rejected", "worker") == ["w1"] * 3
    assert names("shares?miner=m1&reason=duplicate", "verdict") == []
    assert len(stats_list(server, "shares")) == 50
    assert len(stats_list(server, "shares", "--miner", "m3", "--limit", 600)) == 450
    assert len(stats_list(server, "workers", "--limit", 5)) == 5
    assert not {"cmdstat_keys", "cmdstat_scan"} & {
        line.partition(":")[0] for line in redis("info", "commandstats")}


def test_a_search_for_shares_is_bounded_and_goes_on_from_its_cursor(serve, redis):
    server, web = serve_v1(serve)
    earn(server, "needle")
    web.await_shares(1)
    redis("eval", "for i = 1, 400 do redis.call('XADD', KEYS[1], '*', 'shares', ARGV[1]) end", 1,
          "assay:{main}:shares", "\n".join(["1000 stale hay rig - - - - 1"] * 550))
    first = web("/api/pools/main/shares?miner=needle")
    assert first["shares"] == [] and first["next"] and first["searched_to"] == 1000
    assert len(web.pages("/api/pools/main/shares?miner=needle")) == 1


def test_hostile_names_stay_text(serve, redis):
    server, web = serve_v1(serve)
    for name in HOSTILE_NAMES:
        earn(server, f"{name}.{name}")
    web.await_shares(len(HOSTILE_NAMES))
    for name in HOSTILE_NAMES:
        worker = web(f"/api/pools/main/miners/{part(name)}/workers/{part(name)}")
        assert (worker["miner"], worker["worker"], worker["accepted"]) == (name, name, 1)
        share, = web(f"/api/pools/main/shares?miner={part(name)}")["shares"]
        assert share["worker"] == name
    assert sorted(w["worker"] for w in stats_list(server, "workers")) == sorted(HOSTILE_NAMES)
    assert all(set(key.removeprefix("assay:{main}")).isdisjoint("{}<>\"' *\n")
               for key in redis("keys", "*"))
    assert len(redis("keys", "assay:{main}:history:*:*")) == len(HOSTILE_NAMES)
    assert "img" not in web.request("/metrics").text

    table = stats(server, "workers")
    assert table.count("\n") == 1 + len(HOSTILE_NAMES) and table.replace("\n", "").isprintable()
    cells = [row["worker"] for row in stats_csv(server, "workers")]
    assert len(cells) == len(HOSTILE_NAMES) and '"quoted", \'too\'' in cells
    assert {"'=cmd|' /C calc'!A0", "'@SUM(1)", " '-2", "a;'=1"} <= set(cells)


def test_stats_watches_through_an_outage(serve, redis):
    server, _ = serve_v1(serve)
    with subprocess.Popen([ASSAY, "stats", "--config", server.config_path, "--json", "--watch",
                           "--interval", "1"], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as watcher:
        try:
            assert json.loads(watcher.stdout.readline())["pools"][0]["accepted"] == 0
            redis.stop()
            wait_for(lambda: "Redis" in watcher.stdout.readline()[:40])
            earn(server, "alice")
            redis.start()
            wait_for(lambda: '"accepted":1,' in watcher.stdout.readline())
        finally:
            watcher.send_signal(signal.SIGINT)
        assert watcher.wait(60) == 0


def test_stats_names_each_mistake(serve, redis):
    server, _ = serve_v1(serve)
    assert stats(server, "miners", "--csv").startswith("pool,miner,")
    redis.stop()
    for status, says, *options in [
            (1, "cannot reach Redis"), (1, "no pool nowhere", "--pool", "nowhere"),
            (2, "no list called rigs", "rigs"), (2, "--worker needs --miner", "--worker", "w"),
            (2, "--reason does not apply to blocks", "blocks", "--reason", "stale"),
            (2, "reason must be accepted, malformed", "--reason", "late"),
            (2, "one of --json and --csv", "--json", "--csv")]:
        done = run("stats", "--config", server.config_path, *options)
        assert (done.returncode, done.stdout) == (status, "") and says in done.stderr
