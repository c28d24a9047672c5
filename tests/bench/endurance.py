#!/usr/bin/env python3
"""Ten minutes of 20,000 sha256d shares a second on the CPU, with the server's memory sampled.

With --without-redis, Redis is down throughout, and the catching up afterwards is timed.
"""
import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor, wait

from rig import accepted, fresh_server, load, resident_kb, wait_for


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without-redis", action="store_true")
    parser.add_argument("--seconds", type=int, default=600)
    options = parser.parse_args()
    with fresh_server("sha256d", block_seconds=120, backend="cpu") as (server, redis):
        if options.without_redis:
            redis.stop()
        samples = []
        with ThreadPoolExecutor() as threads:
            run = threads.submit(load, server.port, "sha256d", "--miners", 200, "--rate", 20000,
                                 "--seconds", options.seconds, may_be_stale=True)
            while not wait([run], 1).done:
                samples.append(resident_kb(server.process) // 1024)
        report, start = run.result(), time.monotonic()
        if options.without_redis:
            redis.start()
        wait_for(lambda: accepted(redis) == report["accepted"], 600)
        print(json.dumps({
            **report, "catch_up_s": round(time.monotonic() - start, 1),
            "journal_mb": sum(path.stat().st_size for path in server.segments()) >> 20,
            "peak_mb_by_block": [max(samples[i:i + 120]) for i in range(0, len(samples), 120)]}))


if __name__ == "__main__":
    main()
