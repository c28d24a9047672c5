#!/usr/bin/env python3
"""Times honest cn/0 miners alone, and then beside a flood of forged shares from other addresses.

Each forger sends at its pace as far as the server reads, and comes back under a new name if it is
thrown out. Each case prints a line of JSON.
"""
import argparse
import asyncio
import collections
import itertools
import json
import os
import random
import threading

from rig import accepted, fresh_server, load, wait_for

CASES = {"no flood": ({}, 0), "one source": ({}, 1),
         "one source, bans off": ({"bans": {"strikes": 0}}, 1),
         "200 sources, bans off": ({"bans": {"strikes": 0}}, 200)}
MINERS, FORGERS, BURST_SECONDS = 10, 200, 0.2


async def count_verdicts(reader, counts):
    while line := await reader.readline():
        counts[(json.loads(line).get("error") or {}).get("reason")] += 1


async def forge_until_thrown_out(reader, writer, rate, counts):
    writer.write(b'{"id":1,"method":"login","params":{"login":"%d"}}\n' % random.getrandbits(60))
    welcome = json.loads(await reader.readline()).get("result")
    if not welcome:
        counts["logins refused"] += 1
        return
    form = json.dumps({"id": 2, "method": "submit", "params": {
        "id": welcome["id"], "job_id": welcome["job"]["job_id"], "nonce": "%08x",
        "result": random.choice(["00" * 32, os.urandom(32).hex()])}}) + "\n"
    nonces, burst = itertools.count(), max(1, round(rate * BURST_SECONDS))
    listener = asyncio.create_task(count_verdicts(reader, counts))
    while not listener.done():
        writer.write("".join(form % next(nonces) for _ in range(burst)).encode())
        counts["offered"] += burst
        await writer.drain()
        await asyncio.sleep(burst / rate)
    listener.exception()


async def forge(port, source, rate, counts):
    while True:
        await asyncio.sleep(random.random())
        reader, writer = await asyncio.open_connection("127.0.0.1", port, local_addr=(source, 0))
        try:
            await forge_until_thrown_out(reader, writer, rate, counts)
        except ConnectionError:
            pass
        writer.close()


async def flood(port, sources, rate, counts, over):
    addresses = [f"127.0.1.{1 + n % sources}" for n in range(FORGERS if sources else 0)]
    forgers = [asyncio.create_task(forge(port, each, rate / FORGERS, counts)) for each in addresses]
    await asyncio.to_thread(over.wait)
    assert not any(each.done() for each in forgers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--honest", type=int, required=True, help="shares a second")
    parser.add_argument("--forged", type=int, required=True, help="shares a second")
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()
    for name, (config, sources) in CASES.items():
        with fresh_server("cn/0", never_ban=[], **config) as (server, redis):
            counts, over = collections.Counter(), threading.Event()

            def flood_once_mining():
                wait_for(lambda: accepted(redis) >= MINERS, 600)
                asyncio.run(flood(server.port, sources, options.forged, counts, over))
            flooder = threading.Thread(target=flood_once_mining)
            flooder.start()
            try:
                report = load(server.port, "cn/0", "--miners", MINERS, "--rate", options.honest,
                              "--seconds", options.seconds)
            finally:
                over.set()
                flooder.join()
            print(json.dumps({"case": name, "honest": report, "forged": counts}), flush=True)


if __name__ == "__main__":
    main()
