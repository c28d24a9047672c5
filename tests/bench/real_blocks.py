#!/usr/bin/env python3
"""Mines blocks on Debian's daemons, through a fresh server, with miner binaries that you supply.

Build xmrig with its donation at zero. A run fails unless Redis and the chain agree on every block.
"""
import argparse
import subprocess
import tempfile
from pathlib import Path

from rig import fresh_server, wait_for  # first, as it finds the next
from daemons import Litecoind, Monerod


def mine(name, daemon, algo, difficulty, source, command, count=6):
    first = daemon.height() + 1
    source = {**source, "address": daemon.address, "confirmations": 2}
    try:
        with fresh_server(algo, {"difficulty": difficulty}, source=source,
                          randomx_mode="light") as (server, redis):
            miner = subprocess.Popen(command(f"127.0.0.1:{server.port}"),
                                     stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
            try:
                wait_for(lambda: daemon.height() >= first + count, 600)
            finally:
                miner.kill()
                miner.wait()
            for height in range(first, first + count):
                redis.expect_block(daemon.id_at(height), "confirmed")
            print(f"{name} {algo}: blocks {first} to {first + count - 1} are confirmed;",
                  redis.totals(), flush=True)
    finally:
        daemon.stop()


def with_xmrig(binary, directory, network, algo):
    daemon = Monerod(directory, network, 40,
                     env={"SEEDHASH_EPOCH_BLOCKS": "8", "SEEDHASH_EPOCH_LAG": "4"})
    if network == "regtest":
        daemon.grow(9)  # the seed changes at 13
    mine("xmrig", daemon, algo, 10,
         {"type": "monerod", "urls": [{"url": daemon.url, "zmq": daemon.zmq}]},
         lambda address: [binary, "-o", address, "-u", daemon.address, "-t", "1", "-a", algo,
                          "--no-huge-pages", "--randomx-mode", "light", "--donate-level", "0"])


def with_cpuminer(binary, directory):
    daemon = Litecoind(directory)
    for _ in range(5):
        daemon("sendtoaddress", daemon.address, 1)
    mine("cpuminer-opt", daemon, "scrypt", 0.05,
         {"type": "bitcoind", "urls": [{"url": daemon.url, "cookie_file": str(daemon.cookie)}]},
         lambda address: [binary, "-a", "scrypt", "-u", daemon.address, "-p", "x", "-t", "1",
                          "-o", f"stratum+tcp://{address}", "--no-redirect"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xmrig", required=True)
    parser.add_argument("--cpuminer", required=True, help="cpuminer-opt")
    options = parser.parse_args()
    for network, algo in [("testnet", "cn/0"), ("regtest", "rx/0")]:
        with tempfile.TemporaryDirectory() as directory:
            with_xmrig(options.xmrig, Path(directory), network, algo)
    with tempfile.TemporaryDirectory() as directory:
        with_cpuminer(options.cpuminer, Path(directory))


if __name__ == "__main__":
    main()
