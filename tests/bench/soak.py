#!/usr/bin/env python3
"""Kills a node under load again and again, with Redis and the disk failing in between.

Then it holds Redis to what the miners were told, share by share, and runs `assay audit --rehash`.
"""
import argparse
import json
import random
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

from rig import Redis, Server, make_config

from conftest import Faults
from crowd import POOL, Crowd


def restore(redis):
    redis.stop()
    redis.start()


def freeze(redis):
    redis.process.send_signal(signal.SIGSTOP)
    time.sleep(random.random())
    redis.process.send_signal(signal.SIGCONT)


REDIS_FAULTS = {"saved": lambda redis: redis("save"), "killed": restore, "frozen": freeze,
                "emptied": lambda redis: redis("flushall"),
                "without scripts": lambda redis: redis("script", "flush")}
DISK_FAULTS = [["disk-is-full"], ["sync-fails"], ["truncate-fails", "sync-fails"]]


def soak(crowd, redis, faults, kills):
    tried = Counter()
    for _ in range(kills):
        crowd.await_more()
        if random.random() < 0.3:
            name = random.choice(list(REDIS_FAULTS))
            REDIS_FAULTS[name](redis)
            tried["Redis " + name] += 1
        if random.random() < 0.1:
            broken = random.choice(DISK_FAULTS)
            for fault in broken:
                faults.on(fault)
            crowd.await_more("busy")
            for fault in reversed(broken):
                faults.off(fault)
            tried[" and ".join(broken)] += 1
        time.sleep(random.random() / 2)
        crowd.crash()
        tried["kill -9"] += 1
        tried["torn tails"] += "torn tail" in crowd.server.log()
    return tried


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        redis, faults = Redis(directory), Faults(directory)
        server = Server(directory, make_config(
            directory / "data", redis.url, **POOL, journal={"max_size": "256 MiB"},
            redis={"url": redis.url, "stream_entries": 1000000}), faults.env).launch()
        try:
            crowd = Crowd(server.wait_until_ready(), miners=8, burst=20, pause=0.005)
            tried = soak(crowd, redis, faults, options.kills)
            recorded = crowd.settle(redis)
            print(json.dumps({"faults": tried, "sent": len(crowd.told), "told": crowd.verdicts,
                              "recorded": recorded}))
        finally:
            server.kill()
            redis.stop()


if __name__ == "__main__":
    main()
