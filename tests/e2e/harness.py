"""Real processes on loopback: redis-server and assay."""
import json
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ASSAY_BUILD", ROOT / "build"))
ASSAY = os.environ.get("ASSAY", str(BUILD / "assay"))
REASONS = ["malformed", "unauthorized", "unknown_job", "stale", "duplicate", "low_difficulty",
           "bad_hash", "busy"]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def run(*arguments, stdin=None, env=None, timeout=300):
    return subprocess.run([ASSAY, *map(str, arguments)], input=stdin, capture_output=True,
                          text=True, timeout=timeout, env={**os.environ, **(env or {})})


def hash_lines(objects, backend="cpu", **options):
    done = run("hash", "--backend", backend, stdin="".join(json.dumps(o) + "\n" for o in objects),
               **options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def vectors(name):
    return [json.loads(line) for line in (ROOT / f"tests/vectors/{name}.jsonl").open()]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Redis:
    """Keeps its data across a stop and start only as far as the last SAVE."""

    def __init__(self, directory, options=()):
        self.directory, self.options, self.port = directory, options, free_port()
        self.socket = directory / "redis.sock"
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client_options = []
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            ["redis-server", *self.options, "--bind", "127.0.0.1", "--port", str(self.port),
             "--save", "", "--dir", self.directory, "--unixsocket", self.socket],
            stdout=subprocess.DEVNULL)
        wait_for(lambda: self("ping") == ["PONG"])

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __call__(self, *command, keep_empty=False):
        done = subprocess.run(["redis-cli", "-p", str(self.port), *self.client_options,
                               *map(str, command)], capture_output=True, text=True)
        return [line for line in done.stdout.splitlines() if line or keep_empty]

    def hash(self, key):
        flat = self("hgetall", key, keep_empty=True)
        return dict(zip(flat[::2], flat[1::2]))

    def totals(self, pool="main"):
        """The fields that are not zero."""
        return {k: v for k, v in self.hash(f"assay:{{{pool}}}:totals").items() if v != "0"}

    def expect_totals(self, expected, pool="main"):
        expected = {k: str(v) for k, v in expected.items() if v}
        try:
            wait_for(lambda: self.totals(pool) == expected, 20)
        except AssertionError:
            assert self.totals(pool) == expected

    def expect_accepted(self, count):
        """Of difficulty 1, and nothing else."""
        self.expect_totals({"accepted": count, "work": count})

    def block(self, block_id):
        return self.hash(f"assay:{{main}}:block:{block_id}")

    def expect_block(self, block_id, state):
        return wait_for(lambda: (block := self.block(block_id)).get("state") == state and block, 30)

    def candidate(self):
        """The first that a job maker was handed."""
        flat = wait_for(lambda: self("xrange", "assay:{main}:candidates", "-", "+", "count", 1))
        return dict(zip(flat[1::2], flat[2::2]))

    def stream(self, pool="main"):
        lines = self("xrange", f"assay:{{{pool}}}:shares", "-", "+")
        return [line.split(" ") for line in lines if " " in line]


def make_pool(name, port=None, block_seconds=3600, algo="cn/0", **more):
    ports = port if isinstance(port, list) else [port or {}]
    defaults = {"listen": "127.0.0.1:0", "difficulty": 1, "vardiff": False}
    return {"name": name, "algo": algo, "source": {"type": "demo", "block_seconds": block_seconds},
            "ports": [{**defaults, **each} for each in ports], **more}


def make_config(data_dir, redis_url, port=None, block_seconds=3600, algo="cn/0", more_pools=None,
                **top):
    own = {key: top.pop(key) for key in ("source", "forks", "layout") if key in top}
    pools = [make_pool("main", port, block_seconds, algo, **own)]
    pools += [make_pool(name, **options) for name, options in (more_pools or {}).items()]
    return {"node": 1, "data_dir": str(data_dir), "backend": "cpu", "loops": 2,
            "never_ban": ["127.0.0.0/8", "::1"], "randomx_mode": "light",
            "redis": {"url": redis_url}, "pools": pools, **top}


class Server:
    def __init__(self, directory, config, env=None, limits=()):
        """`limits` are options of prlimit."""
        self.command = ["prlimit", *limits, ASSAY] if limits else [ASSAY]
        self.config, self.env = config, {**os.environ, **(env or {})}
        self.config_path, self.log_path = directory / "assay.json", directory / "assay.log"
        self.journal = Path(config["data_dir"]) / "journal"

    def launch(self):
        self.config_path.write_text(json.dumps(self.config))
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen([*self.command, "serve", "--config", self.config_path],
                                            stderr=log, env=self.env)
        return self

    def wait_until_ready(self):
        self.wait_for_log("is ready", 300)
        self.ports = [int(p) for p in re.findall(r"listening on \S+:(\d+)", self.log())]
        self.port = self.ports[0] if self.ports else None
        return self

    def start(self):
        return self.launch().wait_until_ready()

    def log(self):
        return self.log_path.read_text()

    def wait_for_log(self, text, seconds=60):
        wait_for(lambda: text in self.log() or self.process.poll() is not None, seconds)
        assert text in self.log(), self.log()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def segments(self):
        return sorted(self.journal.glob("*.log"))
