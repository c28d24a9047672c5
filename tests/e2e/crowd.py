"""Load that goes on through faults. What its miners were told is the truth to hold Redis to."""
import contextlib
import itertools
import threading
import time
from collections import Counter
from decimal import Decimal

from harness import run, wait_for
from miners import V1Miner, v1_verdict
from wire import Wire

DIFFICULTY = Decimal("1e-10")  # any hash meets it
POOL = {"algo": "sha256d", "port": {"difficulty": float(DIFFICULTY)}}


def audit(server, *options):
    return run("audit", "--config", server.config_path, "--backend", "cpu", *options, timeout=600)


def expect_no_difference(server, *options):
    done = audit(server, "--wait", 60, *options)
    assert done.returncode == 0 and done.stdout.endswith("no difference\n"), done
    return done.stdout


class Crowd:
    """`told` has each share's miner and verdict, or None for no answer, by its extranonce2."""

    def __init__(self, server, miners=2, burst=10, pause=0.04):
        self.server, self.burst, self.pause = server, burst, pause
        self.told, self.verdicts, self.numbers = {}, Counter(), itertools.count()
        self.gate, self.counting, self.mining = threading.Lock(), threading.Lock(), True
        self.threads = [threading.Thread(target=self.mine, args=[f"m{i}"], daemon=True)
                        for i in range(miners)]
        for thread in self.threads:
            thread.start()

    def mine(self, name):
        while self.mining and self.server.process.poll() is None or self.gate.locked():
            with contextlib.suppress(OSError, TypeError):  # a reply is None after a hang-up
                with self.gate:
                    miner = V1Miner(self.server.port, name)
                with contextlib.closing(miner):
                    while self.mining:
                        self.send_burst(miner)
                        time.sleep(self.pause)

    def send_burst(self, miner):
        shares = [miner.share() for _ in range(self.burst)]
        for share in shares:
            share[2] = f"{next(self.numbers):016x}"
            self.told[share[2]] = miner.login, None
        miner.send(b"".join(miner.line("mining.submit", share) for share in shares))
        for share in shares:
            try:
                verdict = v1_verdict(miner.reply())
            except ValueError:  # half a line
                raise ConnectionError from None
            self.told[share[2]] = miner.login, verdict
            with self.counting:
                self.verdicts[verdict] += 1

    def await_more(self, verdict="accepted"):
        """More than can have been under way."""
        enough = self.verdicts[verdict] + self.burst * len(self.threads)
        wait_for(lambda: self.verdicts[verdict] > enough)

    def crash(self, meanwhile=lambda: None):
        with self.gate:
            self.server.kill()
            meanwhile()
            self.server.start()

    def stop(self):
        self.mining = False
        for thread in self.threads:
            thread.join()

    def settle(self, redis):
        """Stops, and checks Redis. Returns the verdicts that it holds."""
        self.stop()
        expect_no_difference(self.server, "--rehash")
        wire, recorded, start = Wire(redis), {}, b"-"
        while entries := wire("xrange", "assay:{main}:shares", start, "+", "count", 100):
            start = b"(" + entries[-1][0]
            for line in b"\n".join(entry[1][1] for entry in entries).decode().split("\n"):
                _, verdict, miner, _, _, _, _, nonce, _ = line.split(" ")
                assert nonce[:16] not in recorded, f"counted twice: {line}"
                recorded[nonce[:16]] = miner, verdict
        assert recorded.keys() <= self.told.keys()
        for share, (miner, verdict) in self.told.items():
            if verdict == "accepted" or verdict and share in recorded:
                assert recorded.get(share) == (miner, verdict)
        credits = Counter(miner for miner, verdict in recorded.values() if verdict == "accepted")
        assert {miner: Decimal(work) / DIFFICULTY for miner, work in
                redis.hash("assay:{main}:round").items()} == credits
        totals = redis.totals()
        accepted = sum(credits.values())
        assert int(totals["accepted"]) == Decimal(totals["work"]) / DIFFICULTY == accepted
        assert int(totals.get("rejected", 0)) == len(recorded) - accepted
        return Counter(verdict for _, verdict in recorded.values())
