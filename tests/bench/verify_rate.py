#!/usr/bin/env python3
"""Times POST /api/verify beside `assay bench`, on fresh inputs, and checks a sample on the CPU."""
import argparse
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

from rig import fresh_server, run  # first, as it finds the next two
from harness import hash_lines
from web import Web


def bench_rate(options):
    done = run("bench", "--algo", options.algo, "--backend", options.backend, "--seconds", 4,
               "--json", timeout=600)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])["rate"]


def call_until(web, options, deadline):
    """Returns when each answer came."""
    times = []
    while time.monotonic() < deadline:
        lines = [{"algo": options.algo, "input": os.urandom(80).hex()}
                 for _ in range(options.lines)]
        answer = web.request("/api/verify", "POST", body="\n".join(map(json.dumps, lines)))
        times.append(time.monotonic())
        assert answer.status == 200 and answer.text.count('"hash"') == len(lines), answer.text[:200]
    assert hash_lines(lines[:1]) == [json.loads(answer.text.partition("\n")[0])]
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algo", default="cn/0")
    parser.add_argument("--backend", default="opencl", choices=["cpu", "opencl"])
    parser.add_argument("--callers", type=int, default=32)
    parser.add_argument("--lines", type=int, default=1000, help="in each request")
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    with fresh_server(options.algo, backend=options.backend,
                      http={"listen": "127.0.0.1:0"}) as (server, _):
        start = time.monotonic()
        with ThreadPoolExecutor(options.callers) as pool:
            calls = [pool.submit(call_until, Web(server), options, start + options.seconds)
                     for _ in range(options.callers)]
        times = [each for call in calls for each in call.result()]
    rate, bench = options.lines * len(times) / (max(times) - start), bench_rate(options)
    print(json.dumps({**vars(options), "rate": round(rate), "bench": round(bench),
                      "ratio": round(rate / bench, 3)}))


if __name__ == "__main__":
    main()
