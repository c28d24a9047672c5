#!/usr/bin/env python3
"""Times `assay hash` on a million fresh lines, and start-up with a cold and a warm cache."""
import argparse
import hashlib
import json
import os
import subprocess
import tempfile
import time

from rig import ASSAY, fresh_server


def time_hash(algo, backend, count):
    headers = [os.urandom(80) for _ in range(count)]
    with tempfile.TemporaryFile("w+") as lines, tempfile.TemporaryFile("w+") as results:
        lines.writelines(f'{{"algo":"{algo}","input":"{header.hex()}"}}\n' for header in headers)
        lines.seek(0)
        start = time.monotonic()
        subprocess.run([ASSAY, "hash", "--backend", backend], stdin=lines, stdout=results,
                       check=True)
        seconds = time.monotonic() - start
        results.seek(0)
        hashes = [json.loads(line)["hash"] for line in results]
    assert len(set(hashes)) == count
    assert algo != "sha256d" or hashes == [
        hashlib.sha256(hashlib.sha256(header).digest()).hexdigest() for header in headers]
    return {"hash": algo, "backend": backend, "lines": count, "seconds": round(seconds, 3)}


def time_starts(algo):
    os.environ.update(CUDA_CACHE_DISABLE="1", POCL_KERNEL_CACHE="0")  # the drivers' own caches
    start = time.monotonic()
    with fresh_server(algo, backend="opencl") as (server, _):
        cold = time.monotonic() - start
        server.stop()
        del server.env["CUDA_CACHE_DISABLE"], server.env["POCL_KERNEL_CACHE"]
        server.start().stop()
        start = time.monotonic()
        server.start()
        warm = time.monotonic() - start
    return {"start": algo, "cold_s": round(cold, 2), "warm_s": round(warm, 2)}


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    for algo, count in [("sha256d", 10**6), ("lyra2rev2", 10**6), ("sha256d", 1), ("cn/0", 1)]:
        print(json.dumps(time_hash(algo, "auto", count)), flush=True)
    for algo in ["cn/0", "lyra2rev2"]:
        print(json.dumps(time_starts(algo)), flush=True)


if __name__ == "__main__":
    main()
