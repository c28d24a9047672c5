"""What the benchmarks share: a fresh server and Redis on loopback, and ways to measure them."""
import contextlib
import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import ASSAY, Redis, Server, free_port, make_config, run, wait_for  # noqa: E402

__all__ = ["ASSAY", "free_port", "run", "wait_for"]
EASIEST = {"cn/0": 1}  # and for the others, one at which every hash is a share


@contextlib.contextmanager
def fresh_server(algo, port=None, **options):
    """With default settings but for `options`. Its journal goes under $TMPDIR."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        redis = Redis(directory)
        config = make_config(directory / "data", redis.url, algo=algo,
                             port=port or {"difficulty": EASIEST.get(algo, 1e-10)},
                             **{"backend": "auto", **options})
        if "loops" not in options:
            del config["loops"]
        server = Server(directory, config).launch()
        try:
            yield server.wait_until_ready(), redis
        finally:
            server.kill()
            redis.stop()


def cpu_seconds(process):
    """Of all its threads, user and system."""
    return time.clock_gettime(~process.pid << 3 | 2)


def resident_kb(process):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


def pin(process, cores):
    for thread in Path(f"/proc/{process.pid}/task").iterdir():
        os.sched_setaffinity(int(thread.name), cores)


def load(port, algo, *options, may_be_stale=False):
    """Fails unless every share was accepted."""
    done = run("load", "--connect", f"127.0.0.1:{port}", "--algo", algo, "--json", *options,
               timeout=3600)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["accepted"] + may_be_stale * report["stale"] == report["sent"], report
    return {key: value for key, value in report.items() if value}


def accepted(redis):
    return int(redis.totals().get("accepted", 0))


def load_into_redis(server, redis, algo, *options):
    """Adds the CPU microseconds for each share, and how long Redis lagged the last reply."""
    before = accepted(redis), cpu_seconds(server.process), cpu_seconds(redis.process)
    report = load(server.port, algo, *options)
    answered_at = time.monotonic()
    wait_for(lambda: accepted(redis) == before[0] + report["accepted"], 600)
    report["redis_lag_s"] = round(time.monotonic() - answered_at, 2)
    for key, process, start in [("assay_us", server.process, before[1]),
                                ("redis_us", redis.process, before[2])]:
        report[key] = round(1e6 * (cpu_seconds(process) - start) / report["sent"], 2)
    return report
