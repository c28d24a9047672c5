#!/usr/bin/env python3
"""Times shares from socket to Redis, and fails unless Redis agrees with the miners.

Options that are not listed here go to `assay load`. Each run prints a line of JSON.
"""
import argparse
import json
import re

from rig import fresh_server, load_into_redis


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--algo", default="cn/0")
    parser.add_argument("--config", type=json.loads, default={}, help='such as {"backend": "cpu"}')
    parser.add_argument("--rates", type=int, nargs="+", help="a run at each, on the same server")
    options, load_options = parser.parse_known_args()
    with fresh_server(options.algo, **options.config) as (server, redis):
        for rate in options.rates or [None]:
            report = load_into_redis(server, redis, options.algo, *load_options,
                                     *(["--rate", rate] if rate else []))
            print(json.dumps({"algo": options.algo, **options.config, "offered": rate, **report}),
                  flush=True)
        server.stop()
        print(json.dumps({name: int(count) for count, name in
                          re.findall(r"(\d+) judged on ([^;\n]+)", server.log())}))


if __name__ == "__main__":
    main()
