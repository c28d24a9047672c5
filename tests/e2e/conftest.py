import os
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, Redis, Server, make_config
from mock_daemon import MockBitcoind


@pytest.fixture(scope="session", autouse=True)
def private_caches():
    """Kernels are cached in the build, not in the user's home."""
    os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")


@pytest.fixture
def redis():
    with tempfile.TemporaryDirectory() as directory:  # short, for the socket's sake
        instance = Redis(Path(directory))
        yield instance
        instance.stop()


@pytest.fixture
def serve(tmp_path, redis):
    """Starts servers. Those still running at the end must stop cleanly."""
    servers = []

    def start(env=None, wait=True, without=(), limits=(), **options):
        directory = tmp_path / f"server{len(servers)}"
        directory.mkdir()
        options.setdefault("data_dir", directory / "data")
        config = make_config(redis_url=redis.url, **options)
        config = {key: value for key, value in config.items() if key not in without}
        servers.append(Server(directory, config, env, limits))
        return servers[-1].start() if wait else servers[-1].launch()

    yield start
    try:
        for server in servers:
            assert "Sanitizer" not in server.log(), server.log()
            if server.process.poll() is None:
                server.stop()
    finally:
        for server in servers:
            server.kill()


@pytest.fixture
def mocks():
    """Starts daemons that agree on their chain."""
    daemons = []

    def start(count):
        for _ in range(count):
            daemons.append(MockBitcoind(daemons[0].chain if daemons else None))
        return daemons[-count:]

    yield start
    for daemon in daemons:
        daemon.stop()


@pytest.fixture
def serve_mocks(serve):
    """Any hash is a share, and every other one a block."""
    def start(daemons, **source):
        top = {key: source.pop(key) for key in ("node", "env", "capture") if key in source}
        return serve(algo="sha256d", port={"difficulty": 1e-12}, **top, source={
            "type": "bitcoind", "urls": [daemon.url for daemon in daemons], "address": "addrpool",
            "poll_seconds": 0.02, **source})
    return start


class Faults:
    """Switches for faults.c."""

    def __init__(self, directory):
        self.directory = directory
        self.env = {"LD_PRELOAD": str(BUILD / "tests/libfaults.so"), "ASSAY_FAULTS": str(directory),
                    "ASAN_OPTIONS": "verify_asan_link_order=0"}

    def on(self, name):
        (self.directory / name).touch()

    def off(self, name):
        (self.directory / name).unlink()

    def set(self, name, seconds):
        draft = self.directory / "draft"
        draft.touch()
        os.utime(draft, (0, 1577836800 + seconds))
        draft.rename(self.directory / name)


@pytest.fixture
def faults(tmp_path):
    return Faults(tmp_path)


@pytest.fixture
def no_opencl(tmp_path):
    (tmp_path / "vendors").mkdir()
    return {"OCL_ICD_VENDORS": str(tmp_path / "vendors"), "OCL_ICD_FILENAMES": ""}
