#!/usr/bin/env python3
"""Times `assay audit` on millions of sha256d shares, with and without hashing them again."""
import argparse
import json
import os
import subprocess
import time

from rig import ASSAY, accepted, fresh_server, load, wait_for


def timed_audit(server, *options):
    start = time.monotonic()
    process = subprocess.Popen([ASSAY, "audit", "--config", server.config_path, *options])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return {"seconds": round(time.monotonic() - start, 2), "peak_mb": usage.ru_maxrss >> 10,
            "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shares", type=int, default=3000000)
    parser.add_argument("--miners", type=int, default=1000)
    options = parser.parse_args()
    with fresh_server("sha256d") as (server, redis):
        load(server.port, "sha256d", "--miners", options.miners, "--shares", options.shares)
        wait_for(lambda: accepted(redis) == options.shares, 600)
        print(json.dumps({
            "journal_mb": sum(path.stat().st_size for path in server.segments()) >> 20,
            "compare": timed_audit(server), "rehash": timed_audit(server, "--rehash")}))


if __name__ == "__main__":
    main()
