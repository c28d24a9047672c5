"""Backends, the kernel cache, and devices that fail. PoCL stands in for GPUs."""
import json
import re

import pytest

from harness import hash_lines, run, vectors
from miners import Miner, V1Miner


def judged(server):
    """By engine, the CPU first."""
    server.stop()
    return [int(count) for count in re.findall(r"(\d+) judged on", server.log())]


def test_without_a_platform_auto_serves_on_the_cpu_and_opencl_fails(serve, no_opencl):
    server = serve(backend="auto", env=no_opencl)
    assert "no OpenCL platform; hashing cn/0 on CPU" in server.log()
    Miner(server.port).earn(1)
    refused = serve(backend="opencl", env=no_opencl, wait=False, node=2)
    assert refused.process.wait(60) == 1 and "no OpenCL platform" in refused.log()
    assert run("hash", "--backend", "opencl", stdin="", env=no_opencl).returncode == 1
    listing = run("devices", env=no_opencl)
    assert listing.returncode == 0 and "no OpenCL platform" in listing.stdout


def test_auto_uses_only_gpus(serve):
    gpus = run("devices").stdout.count(": GPU,")
    assert len(judged(serve(backend="auto"))) == 1 + gpus


@pytest.mark.threads
@pytest.mark.plain
def test_several_devices_share_the_work(serve):
    server = serve(backend="opencl", devices=[0, 1], env={"POCL_DEVICES": "pthread pthread"},
                   gpu_memory="8 MiB", max_queue_seconds=300)
    Miner(server.port).earn(100)  # 25 times one device's slots, so even a far slower one gets some
    cpu, first, second = judged(server)
    assert cpu == 0 and first and second and first + second == 100


@pytest.mark.parametrize("fault, says", [("device-lies", "the CPU disagrees"),
                                         ("device-zeroes", "is taken out"),
                                         ("device-errs", "OpenCL error -5"),
                                         pytest.param("device-hangs", "hung",
                                                      marks=pytest.mark.plain)])
def test_a_faulty_device_gets_no_verdict_wrong(serve, faults, fault, says):
    server = serve(backend="opencl", env=faults.env)
    miner = Miner(server.port)
    miner.earn(2)
    faults.on(fault)
    assert miner.submit_all(miner.mine(5) + miner.forge(2)) == ["accepted"] * 5 + ["bad_hash"] * 2
    miner.earn(1)
    assert "is taken out" in server.log() and says in server.log()
    assert judged(server) == [8, 2]


def test_a_device_that_repeats_old_results_credits_no_copied_claim(serve, faults):
    server = serve(backend="opencl", env=faults.env)
    miner = Miner(server.port)
    share, = miner.mine(1)
    assert miner.submit(share) == "accepted"
    faults.on("device-idles")
    assert miner.submit({**share, "nonce": miner.fresh_nonce()}) == "bad_hash"
    assert "is taken out" in server.log()


@pytest.mark.parametrize("fault", ["device-lies", "device-zeroes", "device-idles", "device-errs"])
def test_a_faulty_device_gets_no_v1_verdict_wrong(serve, faults, fault):
    server = serve(backend="opencl", algo="sha256d", port={"difficulty": 5e-10}, env=faults.env)
    miner = V1Miner(server.port)
    shares = [miner.share() for _ in range(100)]
    shares.sort(key=lambda share: miner.hashes([share]))
    # These leave hits and known answers just where the third batch will look for its own.
    for hits in shares[:3], shares[3:4]:
        assert set(miner.submit_all(hits)) == {"accepted"}
    faults.on(fault)
    assert miner.submit_all(shares[-3:]) == ["low_difficulty"] * 3
    assert miner.submit_all(shares[4:-3]) == miner.expected(shares[4:-3])
    assert "is taken out" in server.log() and judged(server) == [96, 4]


def test_a_device_that_runs_out_of_memory_works_with_what_it_has(serve, faults):
    server = serve(backend="opencl", env=faults.env)
    faults.on("device-is-full")
    Miner(server.port).earn(30)
    assert judged(server) == [0, 30]


def test_a_device_short_of_memory_gets_no_scrypt_verdict_wrong(serve, faults):
    server = serve(backend="opencl", algo="scrypt", port={"difficulty": 3e-5}, env=faults.env,
                   max_queue_seconds=300)
    miner = V1Miner(server.port, algo="scrypt")
    faults.on("device-is-full")
    shares = [miner.share() for _ in range(150)]
    assert miner.submit_all(shares) == miner.expected(shares)


def test_a_device_that_fails_its_self_test_is_not_used(faults):
    faults.on("device-lies")
    done = run("hash", "--backend", "opencl", stdin=json.dumps(vectors("cn-0")[0]), env=faults.env)
    assert done.returncode == 1 and "self-test" in done.stderr


@pytest.mark.plain
def test_the_kernel_cache_is_used_and_survives_damage(tmp_path):
    vector = vectors("cn-0")[0]

    def hash_once():
        assert hash_lines([vector], "opencl", env={"XDG_CACHE_HOME": str(tmp_path)}) == [
            {"hash": vector["hash"]}]
        return {path: path.stat().st_ino for path in (tmp_path / "assay").iterdir()}

    cached = hash_once()
    assert cached and hash_once() == cached
    for path in cached:
        path.write_bytes(path.read_bytes()[:1000])
    rebuilt = hash_once()
    assert rebuilt.keys() == cached.keys() and all(p.stat().st_size > 1000 for p in rebuilt)


@pytest.mark.plain
def test_a_pool_that_fills_the_arena_does_not_starve_another(serve):
    server = serve(backend="opencl", gpu_memory="8 MiB", max_queue_seconds=300,
                   more_pools={"scrypt": {"algo": "scrypt"}})
    flood, other = Miner(server.ports[0]), V1Miner(server.ports[1], algo="scrypt")
    flood.send_shares(flood.mine(60))
    assert flood.reply()["error"] is None
    assert other.submit(other.share()) in ("accepted", "low_difficulty")
    assert flood.lines_waiting() < 50
