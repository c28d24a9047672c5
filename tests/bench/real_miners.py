#!/usr/bin/env python3
"""Mines against a fresh server, through blocks and retargets, with miner binaries that you supply.

Build xmrig with its donation at zero. A run fails on a reconnect, on any rejection but `stale`, or
if Redis disagrees with the miner's own count.
"""
import argparse
import re
import subprocess
import time

from rig import fresh_server, wait_for
from variants import VECTORS

CRYPTONOTE_PORTS = {"plain": {}, "short": {"target_digits": 8}, "nicehash": {"nicehash": True}}
# About ten shares a second on one core, for vardiff to start from.
CPUMINER_DIFFICULTIES = {"sha256d": 1e-4, "skein": 5e-5, "skein2": 5e-5, "lyra2re": 2e-4,
                         "lyra2rev2": 1e-3, "scrypt": 0.01}


def mine(options, name, algo, port, command, accepted_pattern, connect_pattern):
    port = {"vardiff": True, "share_seconds": 0.5, **port}
    with fresh_server(algo, port, block_seconds=4, backend=options.backend) as (server, redis):
        log = server.log_path.with_name("miner.log")
        with log.open("a") as output:
            miner = subprocess.Popen(command(f"127.0.0.1:{server.port}", log),
                                     stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            wait_for(lambda: re.search(accepted_pattern, log.read_text()))
            time.sleep(options.seconds)
            server.stop()  # first, so that every share that counts has been answered
            time.sleep(0.2)
        finally:
            miner.kill()
            miner.wait()
        text, totals, shares = log.read_text(), redis.totals(), redis.stream()
        jobs, difficulties = ({line[column] for line in shares} for column in (6, 4))
        engines = re.findall(r"\d+ judged on [^;]+", server.log().strip())
        print(f"{name} {algo}: shares for {len(jobs)} jobs at {len(difficulties)} difficulties; "
              f"{totals}; {engines}", flush=True)
        assert len(re.findall(connect_pattern, text)) == 1, "it reconnected:\n" + text
        assert totals.get("rejected") == totals.get("rejected:stale"), text
        assert len(re.findall(accepted_pattern, text)) == int(totals["accepted"]), text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xmrig")
    parser.add_argument("--cpuminer", help="cpuminer-opt")
    parser.add_argument("--minerd", help="vanillacoin-miner, which gets whirlpoolx right")
    parser.add_argument("--seconds", type=int, default=20, help="from the first share")
    parser.add_argument("--backend", default="auto")
    options = parser.parse_args()
    if not (options.xmrig or options.cpuminer or options.minerd):
        parser.error("name at least one miner")

    def cpuminer(binary, algo):
        return lambda address, _: ["stdbuf", "-oL", binary, "-a", algo, "-u", "m.w", "-p", "x",
                                   "-o", f"stratum+tcp://{address}", "-t", "1", "--no-redirect"]

    def xmrig(address, log):
        return [options.xmrig, "-o", address, "-u", "m.w", "-t", "1", "-k", "--no-huge-pages",
                "--no-color", "-l", log, "--donate-level", "0"]

    xmrig_cases = [("cn/0", name) for name in CRYPTONOTE_PORTS]
    xmrig_cases += [(algo, "plain") for algo in VECTORS if algo not in ("cn/0", "cn/gpu")]
    for algo, name in xmrig_cases if options.xmrig else []:
        mine(options, f"xmrig ({name})", algo, {"difficulty": 2, **CRYPTONOTE_PORTS[name]}, xmrig,
             r"accepted \(", "use pool")
    for algo, difficulty in CPUMINER_DIFFICULTIES.items() if options.cpuminer else []:
        mine(options, "cpuminer-opt", algo, {"difficulty": difficulty},
             cpuminer(options.cpuminer, algo), r"Accepted \d", "connection established")
    if options.minerd:
        mine(options, "vanillacoin-miner", "whirlpoolx", {"difficulty": 0.004, "vardiff": False},
             cpuminer(options.minerd, "whirlpoolx"), "yay!!!", "Starting Stratum")


if __name__ == "__main__":
    main()
