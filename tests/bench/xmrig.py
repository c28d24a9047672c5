#!/usr/bin/env python3
"""Mines against a fresh server with an xmrig binary that was built with its donation at zero.

It fails on a reconnect, on any rejection but `stale`, or if Redis disagrees with xmrig's own count.
"""
import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import Redis, Server, make_config  # noqa: E402

PORTS = {"plain": {}, "short": {"target_digits": 8}, "nicehash": {"nicehash": True}}


def check(name, log, redis):
    jobs = re.findall(r"new job from \S+ diff (\d+)\S* algo \S+ height (\d+)", log)
    credits = [int(d) for d in re.findall(r"accepted \(\d+/\d+\) diff (\d+)", log)]
    refusals = re.findall(r'rejected \(\d+/\d+\) diff \d+ "(.*?)"', log)
    retargets = sum(a[0] != b[0] for a, b in zip(jobs, jobs[1:]))
    counts = redis.hash(f"assay:{{main}}:worker:xmrig:{name}")
    print(f"{name}: {len(jobs)} jobs, {len({height for _, height in jobs})} blocks, "
          f"{retargets} retargets, {len(credits)} accepted, {len(refusals)} stale; Redis {counts}")
    assert log.count("use pool") == 1, "it reconnected"
    assert set(refusals) <= {"Block expired"} and retargets > 1
    assert counts["accepted"] == str(len(credits)) and counts["rejected"] == str(len(refusals))
    assert counts["work"] == str(sum(credits))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("xmrig")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--server-backend", default="auto")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        directory, miners = Path(temporary), []
        redis = Redis(directory)
        ports = [{"vardiff": True, "share_seconds": 0.5, "difficulty": 2, **port}
                 for port in PORTS.values()]
        server = Server(directory, make_config(directory / "data", redis.url, ports, 7,
                                               backend=options.server_backend))
        try:
            for name, port in zip(PORTS, server.start().ports):
                miners.append(subprocess.Popen(
                    [options.xmrig, "-o", f"127.0.0.1:{port}", "-u", f"xmrig.{name}", "-t", "1",
                     "-a", "cn/0", "-k", "--no-huge-pages", "--no-color", "--donate-level", "0",
                     "-l", directory / name], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL))
            time.sleep(options.seconds)
            server.stop()  # first, so that every share that counts has been answered
            print(server.log(), end="")
            for name in PORTS:
                check(name, (directory / name).read_text(), redis)
        finally:
            for process in [*miners, server.process, redis.process]:
                process.kill()
                process.wait()


if __name__ == "__main__":
    main()
