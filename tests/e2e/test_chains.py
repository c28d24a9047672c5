"""Blocks mined through Assay on real daemons."""
import pytest

from daemons import MAINNET_ADDRESS, TESTNET_ADDRESS, Litecoind, Monerod
from harness import wait_for
from miners import Miner, V1Miner, v1_verdict, word


@pytest.fixture
def start(tmp_path):
    daemons = []

    def start_daemon(kind, *arguments, **options):
        (tmp_path / "daemon").mkdir()
        daemons.append(kind(tmp_path / "daemon", *arguments, **options))
        return daemons[-1]

    yield start_daemon
    for daemon in daemons:
        daemon.stop()


def monerod_source(daemon, **more):
    """Polling is too slow to matter, so new blocks come by ZMQ."""
    return {"type": "monerod", "urls": [{"url": daemon.url, "zmq": daemon.zmq}],
            "address": daemon.address, "poll_seconds": 600, **more}


def mine_block(miner, daemon, difficulty):
    """Returns the daemon's new tip, once the miner has been moved past it."""
    height = miner.job["height"]
    share = wait_for(lambda: next((s for s in miner.attempts(3)
                                   if word(s["result"]) < 2**64 // difficulty), None))
    assert miner.submit(share) == "accepted"
    while miner.job["height"] == height:
        miner.wait_for_job()
    assert (daemon.height(), miner.job["height"]) == (height, height + 1)
    return daemon.tip()


@pytest.mark.threads
def test_a_block_becomes_the_tip_of_a_monerod_testnet(start, serve, redis):
    daemon = start(Monerod, "testnet", 4, password="secret")
    server = serve(source=monerod_source(daemon, confirmations=2))
    for login, words in [("alice", "not a wallet"), (MAINNET_ADDRESS, "another coin or network"),
                         (TESTNET_ADDRESS[:-1] + "M", "checksum")]:
        assert words in Miner(server.port, None).call("login", {"login": login})["error"]["message"]

    miner = Miner(server.port, TESTNET_ADDRESS + ".rig")
    first = mine_block(miner, daemon, 4)
    block = redis.expect_block(first["hash"], "pending")
    assert [block[field] for field in ("height", "miner", "worker", "answer", "difficulty")] == [
        "1", TESTNET_ADDRESS, "rig", "OK", "4"]
    assert (int(block["reward"]), block["transaction"]) == (first["reward"], first["miner_tx_hash"])
    mine_block(miner, daemon, 4)
    assert redis.expect_block(first["hash"], "confirmed")["round_work"] == "1"
    assert redis.hash("assay:{main}:round:1") == {TESTNET_ADDRESS: "1"}
    assert "secret" not in server.log()


@pytest.mark.plain
def test_randomx_blocks_become_the_tip_across_a_seed_change(start, serve, redis):
    daemon = start(Monerod, "regtest", 2,
                   env={"SEEDHASH_EPOCH_BLOCKS": "8", "SEEDHASH_EPOCH_LAG": "4"})
    daemon.grow(11)
    wrong = serve(source=monerod_source(daemon))
    assert "version 16 need rx/0, and the pool is set to cn/0" in wrong.log()

    server = serve(source=monerod_source(daemon), algo="rx/0", randomx_mode="light", node=2)
    refusal = Miner(server.port, None).call("login", {"login": MAINNET_ADDRESS, "algo": ["cn/0"]})
    assert "this port mines rx/0" in refusal["error"]["message"]
    miner, seeds = Miner(server.port, MAINNET_ADDRESS, algo=["cn/0", "rx/0"]), set()
    for _ in range(2):
        seeds.add(miner.job["seed_hash"])
        redis.expect_block(mine_block(miner, daemon, 2)["hash"], "pending")
    assert len(seeds) == 2


@pytest.mark.parametrize("mweb", [False, pytest.param(True, marks=pytest.mark.plain)])
def test_a_block_with_transactions_becomes_the_tip_of_litecoind(start, serve, redis, mweb):
    daemon = start(Litecoind, mweb)
    payee = daemon("getnewaddress", "", "bech32")
    sent = [daemon("sendtoaddress", payee, 1) for _ in range(4)]
    server = serve(algo="scrypt", port={"difficulty": 1e-9}, source={
        "type": "bitcoind", "address": payee, "confirmations": 3,
        "urls": [{"url": daemon.url, "cookie_file": str(daemon.cookie)}]})
    stranger = V1Miner(server.port, greet=False)
    assert v1_verdict(stranger.call("mining.authorize", [payee[:-1], "x"])) == "unauthorized"

    miner = V1Miner(server.port, daemon.address + ".rig", algo="scrypt")
    first = miner.find_block()
    wait_for(lambda: daemon("getbestblockhash") == first)
    coinbase, *others = daemon("getblock", first, 2)["tx"]
    assert set(sent) <= {each["txid"] for each in others}
    assert coinbase["vout"][0]["scriptPubKey"]["addresses"] == [payee]
    block = redis.expect_block(first, "pending")
    assert (block["transaction"], block["miner"]) == (coinbase["txid"], daemon.address)

    daemon("invalidateblock", first)
    daemon.grow(1)
    assert redis.expect_block(first, "orphaned")["settled"] == "0"
    daemon.grow(2)
    wait_for(lambda: redis.block(first)["settled"] == "1")
    assert redis.hash("assay:{main}:round") == {daemon.address: "0.000000001"}
