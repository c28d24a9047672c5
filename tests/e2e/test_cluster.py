"""Many nodes, a load balancer and a Sentinel group."""
import collections
import shutil
import tempfile
import threading
import time
from pathlib import Path

import pytest

from front import SentinelGroup, start_haproxy
from harness import free_port, wait_for
from miners import V1Miner, v1_verdict

V1 = {"algo": "sha256d", "port": {"difficulty": 1e-12}}


@pytest.mark.parametrize("cloned", [False, True])
def test_a_second_live_node_with_the_same_id_refuses_to_start(serve, tmp_path, cloned):
    first = serve(**V1)
    if cloned:
        shutil.copytree(first.journal.parent, tmp_path / "second")
    second = serve(**V1, data_dir=tmp_path / "second", wait=False)
    assert second.process.wait(60) == 1 and "node 1 is already running" in second.log()
    V1Miner(first.port).earn(1)
    first.stop()
    V1Miner(second.start().port).earn(1)


def test_a_node_takes_over_the_id_of_a_dead_one_and_repeats_nothing(serve, redis):
    first = serve(**V1)
    (before := V1Miner(first.port)).earn(2)
    wait_for(lambda: redis.totals().get("accepted") == "2")
    first.kill()
    (after := V1Miner(serve(**V1).port)).earn(3)
    assert after.extranonce1 > before.extranonce1
    wait_for(lambda: redis.totals().get("accepted") == "5")


class Crowd:
    """Miners that reconnect, and remember each share by its job and nonce."""

    def __init__(self, port):
        self.port, self.running = port, True
        self.sent, self.acknowledged, self.nodes = set(), set(), collections.Counter()
        self.threads = [threading.Thread(target=self.mine, args=[n]) for n in range(6)]
        for thread in self.threads:
            thread.start()

    def mine(self, number):
        while self.running:
            try:
                miner = V1Miner(self.port, f"miner{number}")
                for _ in range(20):
                    self.send_some(miner)
            except (OSError, TypeError, ValueError):  # hung up on, perhaps within a line
                time.sleep(0.05)

    def send_some(self, miner):
        shares = [miner.share() for _ in range(10)]
        keys = [(share[1], "".join(share[2:])) for share in shares]
        self.sent.update(keys)
        miner.send(b"".join(miner.line("mining.submit", share) for share in shares))
        for key in keys:
            if v1_verdict(miner.reply()) == "accepted":
                self.acknowledged.add(key)
                self.nodes[int(miner.extranonce1[:4], 16)] += 1
        time.sleep(0.02)

    def wait_for_shares(self, *nodes):
        before = dict(self.nodes)
        wait_for(lambda: all(self.nodes[node] >= before.get(node, 0) + 300 for node in nodes))

    def stop(self):
        self.running = False
        for thread in self.threads:
            thread.join()


@pytest.fixture
def group():
    with tempfile.TemporaryDirectory() as directory:
        instance = SentinelGroup(Path(directory))
        yield instance
        instance.stop()


@pytest.mark.plain
def test_every_acknowledged_share_outlives_a_node_and_the_master(serve, group, tmp_path):
    nodes = []
    for node, port in zip([1, 2], iter(free_port, None)):
        nodes.append(serve(node=node, algo="sha256d", redis={"url": group.url}, port={
            "listen": f"127.0.0.1:{port}", "difficulty": 1e-12, "proxy_from": ["127.0.0.1"]},
            http={"listen": f"127.0.0.1:{(http_port := free_port())}"}))
        nodes[-1].http_port = http_port
    haproxy, port = start_haproxy(tmp_path, nodes)
    crowd = Crowd(port)
    try:
        crowd.wait_for_shares(1, 2)
        nodes[0].kill()
        crowd.wait_for_shares(2)
        # The replica is cut off first, so the failover loses what the master took meanwhile.
        group.replica("config", "set", "masterauth", "wrong", "masteruser", "nobody")
        group.master("client", "kill", "type", "replica")
        wait_for(lambda: int(group.master.totals().get("accepted", 0)) >
                 int(group.replica.totals().get("accepted", 0)))
        group.master.stop()
        crowd.wait_for_shares(2)
        nodes[0].start()
        wait_for(lambda: group.replica("role")[0] == "master")
        crowd.wait_for_shares(1, 2)
    finally:
        crowd.stop()
        haproxy.kill()
        haproxy.wait()

    def recorded():
        return [(line[6], line[7][:32]) for line in group.replica.stream() if line[1] == "accepted"]
    wait_for(lambda: crowd.acknowledged <= set(recorded()))
    for node in nodes:
        node.stop()
    shares, totals = recorded(), group.replica.totals()
    assert len(shares) == len(set(shares)) == int(totals["accepted"]) and set(shares) <= crowd.sent
    assert round(float(totals["work"]) * 1e12) == len(shares)
    assert "Redis has lost shares" in nodes[1].log()
