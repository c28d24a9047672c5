#!/usr/bin/env python3
"""Times shares from socket to Redis: a fresh server and Redis on loopback, driven by `assay load`.

Options that are not listed here go to `assay load`. It fails unless Redis agrees with the miners.
"""
import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import Redis, Server, make_config, run  # noqa: E402


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server-backend", default="auto")
    parser.add_argument("--directory", help="where the journal goes; it should be a real disk")
    options, load_options = parser.parse_known_args()
    with tempfile.TemporaryDirectory(dir=options.directory) as name:
        directory = Path(name)
        redis = Redis(directory)
        config = make_config(directory / "data", redis.url, backend=options.server_backend)
        del config["loops"]
        server = Server(directory, config)
        try:
            server.start()
            before = cpu_seconds(server.process), cpu_seconds(redis.process)
            done = run("load", "--connect", f"127.0.0.1:{server.port}", "--json", *load_options,
                       timeout=3600)
            assert done.returncode == 0, done.stderr
            report = json.loads(done.stdout)
            assert report["accepted"] == report["sent"], report
            redis.expect_accepted(report["accepted"])
            for key, process, start in zip(["assay_us", "redis_us"],
                                           [server.process, redis.process], before):
                report[key] = round(1e6 * (cpu_seconds(process) - start) / report["sent"], 2)
            server.stop()
            print(server.log(), json.dumps({k: v for k, v in report.items() if v}), sep="")
        finally:
            server.kill()
            redis.stop()


if __name__ == "__main__":
    main()
