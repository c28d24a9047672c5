#!/usr/bin/env python3
"""Times every endpoint with 100,000 workers in Redis, and prints a line of JSON for each.

Half of the workers belong to one miner and the rest have a miner each. They log in and submit over
stratum. Then each history is filled to its bound, and blocks are added, straight in Redis. The
endpoints are timed at rest, and again while 200 more workers send 2,000 shares a second. Lists
are asked for their largest page.
"""
import argparse
import json
import os
import random
import subprocess
import time

from rig import ASSAY, accepted, cpu_seconds, fresh_server, wait_for
from miners import V1Miner
from web import HTTP, TOKEN, Web

PER_CONNECTION = 1000
FILL_HISTORY = """
local now, tiers = redis.call('TIME')[1], {{10, 300, 3600}, {7, 13, 25}, {91, 289, 169}}
local function full(columns, kept)
  local parts = {struct.pack('<BddB', columns, 1, 1000 * now, 0)}
  for i, step in ipairs(tiers[1]) do
    parts[#parts + 1] = struct.pack('<I4I4', kept[i], kept[i] * 8 * (1 + columns))
    for age = 0, kept[i] - 1 do
      parts[#parts + 1] = struct.pack('<d', now - now % step - age * step)
        .. struct.pack('<d', 123456789):rep(columns)
    end
  end
  return table.concat(parts)
end
local history = full(3, tiers[2])
for _, key in ipairs(redis.call('KEYS', 'assay:{main}:history:*')) do
  redis.call('SET', key, history)
end
redis.call('SET', 'assay:{main}:history', full(10, tiers[3]))
for height = 1, 10000 do
  local id = string.format('%064d', height)
  redis.call('ZADD', 'assay:{main}:blocks', height, id)
  redis.call('HSET', 'assay:{main}:block:' .. id, 'height', height, 'state', 'confirmed', 'settled',
    1, 'miner', 'farm', 'worker', 'rig1', 'hash', id, 'transaction', id, 'difficulty', 5, 'time', 1)
end
"""


def wallet(number):
    return f"{number:06d}".ljust(95, "x")


def enrol(server, redis, workers):
    logins = [f"{wallet(i // 2)}.rig" if i % 2 else f"farm.rig{i // 2}" for i in range(workers)]
    for first in range(0, workers, PER_CONNECTION):
        miner, some = V1Miner(server.port, logins[first]), logins[first:first + PER_CONNECTION]
        miner.send(b"".join(miner.line("mining.authorize", [login, "x"]) for login in some))
        assert all(miner.reply()["result"] for _ in some)
        shares = [[login, *miner.share()[1:]] for login in some]
        assert set(miner.submit_all(shares)) == {"accepted"}
        miner.close()
    wait_for(lambda: accepted(redis) == workers, 600)
    assert not redis("eval", FILL_HISTORY, 0)


def time_endpoints(server, redis, case, workers, requests):
    web, processes = Web(server), (server.process, redis.process)
    pool, farm = "/api/pools/main", "/api/pools/main/miners/farm"
    most = web("/openapi.json")["components"]["parameters"]["limit"]["schema"]["maximum"]
    web(f"{pool}/shares?limit={most + 1}", 400)
    pages = [pool + "/blocks?", pool + "/shares?", pool + "/shares?miner=nobody&",
             pool + "/shares?reason=bad_hash&", pool + "/miners?cursor={n}&",
             pool + "/miners?order=recent&cursor={n}&", pool + "/miners?prefix=0&",
             farm + "/workers?cursor={n}&", farm + "/workers?order=recent&cursor={n}&"]
    for template in [
            "/", "/openapi.json", "/healthz", "/readyz", "/metrics", "/api/node", "/api/bans",
            "/api/pools", pool, pool + "/history?range=24h", pool + "/latency?range=24h",
            pool + "/miners/{wallet}", farm, farm + "/history?range=24h", farm + "/workers/rig{n}",
            farm + "/workers/rig{n}/history?range=24h", *(f"{page}limit={most}" for page in pages)]:
        times, cpu_before = [], sum(map(cpu_seconds, processes))
        for number in random.choices(range(workers // 2), k=requests):
            start = time.perf_counter()
            response = web.request(template.format(n=number, wallet=wallet(number)), token=TOKEN)
            times.append(1000 * (time.perf_counter() - start))
            assert response.status == 200, response.text
        cpu_ms = 1000 * (sum(map(cpu_seconds, processes)) - cpu_before) / requests
        times.sort()
        print(json.dumps({"case": case, "path": template, "p50_ms": round(times[requests // 2], 1),
                          "p99_ms": round(times[requests * 99 // 100], 1),
                          "cpu_ms": round(cpu_ms, 1),
                          "load_average": round(os.getloadavg()[0], 1)}), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=100000)
    parser.add_argument("--requests", type=int, default=300, help="to each endpoint")
    options = parser.parse_args()
    with fresh_server("sha256d", http=HTTP) as (server, redis):
        enrol(server, redis, options.workers)
        print(json.dumps(dict(line.split(":") for line in redis("info", "memory")
                              if line.startswith("used_memory_human"))))
        redis("config", "resetstat")
        time_endpoints(server, redis, "at rest", options.workers, options.requests)
        with subprocess.Popen([ASSAY, "load", "--connect", f"127.0.0.1:{server.port}", "--algo",
                               "sha256d", "--miners", "200", "--rate", "2000", "--seconds", "600"],
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as miners:
            try:
                wait_for(lambda: accepted(redis) > options.workers)
                time_endpoints(server, redis, "under load", options.workers, options.requests)
            finally:
                miners.kill()
        used = {line.partition(":")[0] for line in redis("info", "commandstats")}
        assert not used & {"cmdstat_keys", "cmdstat_scan"}


if __name__ == "__main__":
    main()
