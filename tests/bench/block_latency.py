#!/usr/bin/env python3
"""Times cn/0 blocks while the engines are full: from the submit until the job for the next block.

A second pool on the same node, where every share is a block, shares the engines and their backlog.
The options go to `assay load`.
"""
import json
import statistics
import subprocess
import sys
import time

from rig import ASSAY, accepted, fresh_server, wait_for  # first, as it finds the next
from miners import Miner


def time_block(miner):
    share, = miner.mine(1)
    start = time.monotonic()
    miner.send_shares([share])
    arrivals = {"method" in miner.message(): time.monotonic() for _ in range(2)}
    return 1000 * (arrivals[True] - start)


def main():
    blocks = {"source": {"type": "demo", "network_difficulty": 1, "block_seconds": 3600}}
    with fresh_server("cn/0", more_pools={"blocks": blocks}) as (server, redis):
        miner = Miner(server.ports[1])
        idle = [time_block(miner) for _ in range(20)]
        load = subprocess.Popen([ASSAY, "load", "--connect", f"127.0.0.1:{server.port}", "--algo",
                                 "cn/0", "--json", *sys.argv[1:]], stdout=subprocess.PIPE)
        wait_for(lambda: accepted(redis), 600)
        loaded = []
        while load.poll() is None:
            miner.call("keepalived", {"id": miner.session})
            loaded.append(time_block(miner))
            time.sleep(0.05)
        print(json.load(load.stdout))
        for name, times in [("idle", idle), ("loaded", loaded)]:
            print(f"{name}: {len(times)} blocks, median {statistics.median(times):.1f} ms, "
                  f"worst {max(times):.1f} ms")


if __name__ == "__main__":
    main()
