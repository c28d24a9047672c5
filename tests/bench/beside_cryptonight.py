#!/usr/bin/env python3
"""Times cn/0 on the CPU: Assay, an xmrig binary at each of its settings, and Monero's hash code.

Monero's is a shared library that exports cn_slow_hash. All get transparent huge pages. Build xmrig
with its donation at zero; it mines against an Assay on loopback whose shares are out of reach.
"""
import argparse
import contextlib
import json
import os
import re
import subprocess
import sys

from rig import fresh_server, run, wait_for

HUGE_PAGES = {**os.environ, "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
XMRIG_REPORT = r"speed 10s/60s/15m ([\d.]+) \S+ \S+ H/s"
MONERO = """
import ctypes, os, sys, time
library, hash, start, count = ctypes.CDLL(sys.argv[1]), ctypes.create_string_buffer(32), 0, -1
while not start or time.monotonic() - start < 3:
    blob = os.urandom(76)
    library.cn_slow_hash(blob, ctypes.c_size_t(76), hash, 0, 0, ctypes.c_uint64(0))
    start, count = start or time.monotonic(), count + 1
print(count / (time.monotonic() - start), blob.hex(), hash.raw.hex())
"""


def assay_rate(algo, threads):
    done = run("bench", "--algo", algo, "--backend", "cpu", "--threads", threads,
               "--seconds", 4, "--json")
    assert done.returncode == 0, done.stderr
    return round(json.loads(done.stdout.splitlines()[-1])["rate"], 1)


def monero_rate(library):
    rate, blob, theirs = subprocess.check_output([sys.executable, "-c", MONERO, library],
                                                 env=HUGE_PAGES, text=True).split()
    assert theirs in run("hash", stdin=json.dumps({"algo": "cn/0", "input": blob})).stdout
    return round(float(rate), 1)


@contextlib.contextmanager
def running_xmrig(binary, algo, difficulty, backends):
    """Gives its log, and the Redis of the server that it mines against."""
    with fresh_server(algo, {"difficulty": difficulty}, backend="cpu") as (server, redis):
        config, log = (server.log_path.with_name(name) for name in ["xmrig.json", "xmrig.log"])
        config.write_text(json.dumps({
            "autosave": False, "colors": False, "donate-level": 0, "print-time": 1,
            "log-file": str(log), **backends,
            "pools": [{"url": f"127.0.0.1:{server.port}", "user": "m", "algo": algo}]}))
        log.touch()
        miner = subprocess.Popen([binary, "-c", config], env=HUGE_PAGES, stdin=subprocess.DEVNULL,
                                 stdout=subprocess.DEVNULL)
        try:
            yield log, redis
        except AssertionError:
            print(log.read_text(), file=sys.stderr)
            raise
        finally:
            miner.kill()
            miner.wait()


def xmrig_rate(binary, ways, threads):
    """Its first report, which is over ten seconds."""
    backends = {"cpu": {"huge-pages": False, "cn/0": [[ways, -1]] * threads}}
    with running_xmrig(binary, "cn/0", 10**12, backends) as (log, _):
        return float(wait_for(lambda: re.search(XMRIG_REPORT, log.read_text()), 90)[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xmrig", required=True)
    parser.add_argument("--monero", required=True)
    parser.add_argument("--ways", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--threads", type=int, default=1, help="Monero's code always has one")
    options = parser.parse_args()
    threads = options.threads
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    print(json.dumps({
        "threads": threads, "assay": assay_rate("cn/0", threads),
        "monero": monero_rate(options.monero),
        "xmrig": {ways: xmrig_rate(options.xmrig, ways, threads) for ways in options.ways},
        "assay_again": assay_rate("cn/0", threads)}))


if __name__ == "__main__":
    main()
