#!/usr/bin/env python3
"""Checks and times the CryptoNight variants. Each result is a line of JSON.

agree   every vector on both engines, and fresh inputs from one against the other
cpu     hashes a second on --threads cores
device  hashes a second through `assay hash --backend opencl`, which also gets every vector
shares  shares a second from socket to Redis, on the devices alone
xmrig   hashes a second from an xmrig binary on a GPU; build it with its donation at zero
"""
import argparse
import json
import os
import random
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from beside_cryptonight import assay_rate, running_xmrig
from rig import ASSAY, fresh_server, load_into_redis, wait_for
from harness import ROOT, hash_lines, vectors

VECTORS = {each[0]["algo"]: each for each in (
    vectors(path.stem) for path in sorted(ROOT.glob("tests/vectors/cn*.jsonl")))}
SAMPLES = 4
SHARES_IN_BATCH = 4


def fresh_lines(algo, count, heights, lengths=(76,)):
    first = random.randrange(4_000_000)
    return [{"algo": algo, "input": os.urandom(random.choice(lengths)).hex(),
             "height": first + heights * i // count} for i in range(count)]


def answers(lines):
    return [{"hash": line["hash"]} for line in lines]


def agree(algo, options):
    known, fresh = VECTORS[algo], fresh_lines(algo, options.count, 500, range(43, 408))
    on_cpu, on_device = (hash_lines(known + fresh, backend, timeout=3600)
                         for backend in ("cpu", "opencl"))
    assert on_cpu == on_device, f"the engines disagree on {algo}"
    assert on_cpu[:len(known)] == answers(known), algo
    return {"vectors": len(known), "fresh": len(fresh)}


def cpu(algo, options):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-options.threads:])
    return {"threads": options.threads, "rate": assay_rate(algo, options.threads)}


def device(algo, options):
    """From when the device is ready to the last result, so filling and draining it count."""
    known = VECTORS[algo]
    lines = known + fresh_lines(algo, options.count, 2)
    with tempfile.TemporaryFile("w+") as file:
        file.write(json.dumps(lines)[1:-1].replace("}, ", "}\n"))  # far quicker than line by line
        file.seek(0)
        with subprocess.Popen([ASSAY, "hash", "--backend", "opencl"], stdin=file, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            said = process.stderr.readline()
            start = time.monotonic()
            results = [process.stdout.readline() for _ in lines]
            seconds = time.monotonic() - start
            said += process.stderr.read()
    ready = re.fullmatch(r".*hashing \S+ on (.*)\n", said)  # and nothing about a failure
    assert process.returncode == 0 and ready, said
    assert [json.loads(result) for result in results[:len(known)]] == answers(known), algo
    samples = random.sample(range(len(lines)), SAMPLES)
    assert hash_lines(lines[i] for i in samples) == [json.loads(results[i]) for i in samples], algo
    return {"device": ready[1], "vectors": len(known), "seconds": round(seconds, 2),
            "rate": round(len(lines) / seconds)}


def shares(algo, options):
    with fresh_server(algo, {"difficulty": 1}, backend="opencl") as (server, redis):
        report = load_into_redis(server, redis, algo, "--miners", 1024, "--shares", options.count)
        server.stop()
        return {**report, "judged": re.findall(r"\d+ judged on [^;\n]+", server.log())}


def batch_ends(redis, batch):
    """By the number of each batch that had a share, the second in which they came."""
    ends = {}
    for milliseconds, verdict, *_, nonce, _ in redis.stream():
        assert verdict == "accepted", verdict
        number = int.from_bytes(bytes.fromhex(nonce), "little") // batch
        ends.setdefault(number, int(milliseconds) / 1000)
    return ends


def xmrig(algo, options):
    """Timed by its shares, from the end of one batch to the end of a later one on that thread."""
    settings = options.settings
    if "blocks" in settings:
        backend, batch, threads = "cuda", settings["blocks"] * settings["threads"], 1
    else:
        backend, batch, threads = "opencl", settings["intensity"], len(settings.get("threads", [0]))

    def rate():
        ends = batch_ends(redis, batch)
        numbers = sorted(number for number in ends if number >= threads - 1)  # all have started
        if not numbers:
            return None
        first = numbers[0]
        last = max(number for number in numbers if (number - first) % threads == 0)
        seconds = ends[last] - ends[first]
        return seconds >= options.seconds and round((last - first) * batch / seconds)

    config = {"cpu": {"enabled": False},
              backend: {"enabled": True, "platform": 0, algo: [{"index": 0, **settings}]}}
    with running_xmrig(options.xmrig, algo, batch // SHARES_IN_BATCH, config) as (log, redis):
        result = wait_for(rate, 40 + 2 * options.seconds)
        assert "COMPUTE ERROR" not in log.read_text()
        return {backend: settings, "rate": result}


def main():
    modes = {mode.__name__: mode for mode in (agree, cpu, device, shares, xmrig)}
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("--algos", nargs="+", choices=VECTORS, default=list(VECTORS),
                        metavar="NAME")
    parser.add_argument("--count", type=int, default=1000, help="of fresh inputs or of shares")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--xmrig", type=os.path.abspath)
    parser.add_argument("--settings", type=json.loads,
                        help='{"intensity":N,"worksize":N}, or for CUDA {"blocks":N,"threads":N}')
    parser.add_argument("--seconds", type=float, default=10, help="the least to time xmrig for")
    options = parser.parse_args()
    if options.mode == "xmrig" and not (options.xmrig and options.settings):
        parser.error("xmrig needs --xmrig and --settings")
    with ThreadPoolExecutor(5 if options.mode == "agree" else 1) as pool:
        results = pool.map(lambda algo: modes[options.mode](algo, options), options.algos)
        for algo, result in zip(options.algos, results):
            print(json.dumps({"mode": options.mode, "algo": algo, **result}), flush=True)


if __name__ == "__main__":
    main()
