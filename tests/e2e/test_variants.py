"""The CryptoNight variants, on the CPU and on PoCL."""
import pytest

from harness import ROOT, hash_lines, vectors
from miners import Miner

pytestmark = pytest.mark.plain
FILES = sorted(path.stem for path in (ROOT / "tests/vectors").glob("cn*.jsonl"))


def check(lines, backend):
    assert hash_lines(lines, backend, timeout=600) == [{"hash": line["hash"]} for line in lines]


def built_kernels(server):
    return set((server.journal.parent / "kernels").iterdir())


def test_every_vector_on_the_cpu():
    assert len(FILES) == 21
    check([vector for name in FILES for vector in vectors(name)], "cpu")


def test_two_vectors_of_each_variant_on_a_device():
    check([vector for name in FILES for vector in vectors(name)[-2:]], "opencl")


def test_heights_are_in_flight_together_on_a_device():
    by_height = {vector["height"]: vector for vector in vectors("cn-r")}
    assert len(by_height) > 2
    check(list(by_height.values())[:3] * 2, "opencl")


@pytest.mark.parametrize("name, alias", [("cn-2", "cryptonight_v8"), ("cn-fast", "cn/msr"),
                                         ("cn-pico", "CN-Pico/TRTL"), ("cn-ccx", "cn/conceal"),
                                         ("cn-gpu", "cryptonight_gpu")])
def test_miners_names_are_understood(name, alias):
    check([{**vectors(name)[0], "algo": alias}], "cpu")


def test_a_new_block_builds_no_kernel(serve):
    server = serve(backend="opencl", algo="cn/r", block_seconds=2)
    at_start = built_kernels(server)
    assert len(at_start) == 2  # the ends that all variants share, and cn/r's own
    miner, heights = Miner(server.port), set()
    while len(heights) < 2:
        job = miner.wait_for_job()
        verdict, = miner.submit_all(miner.mine(1))
        assert verdict in ("accepted", "stale")
        if verdict == "accepted":
            heights.add(job["height"])
    assert built_kernels(server) == at_start
    server.stop()
    assert "0 judged on CPU" in server.log()


def test_pools_of_any_scratchpad_size_share_a_device(serve):
    others = ["cn-heavy/0", "cn-pico", "cn/ccx"]
    server = serve(backend="opencl", gpu_memory="8 MiB", max_queue_seconds=300, algo="cn/fast",
                   more_pools={f"other{i}": {"algo": algo} for i, algo in enumerate(others)})
    flood, *miners = map(Miner, server.ports)
    shares = [miner.mine(1) for miner in miners]
    flood.send_shares(flood.mine(80))
    assert flood.reply()["error"] is None
    for miner, share in zip(miners, shares):
        miner.send_shares(share)
    assert [miner.verdicts(1) for miner in miners] == [["accepted"]] * len(others)
    assert flood.lines_waiting() < 70


def test_a_device_that_rounds_wrongly_is_not_used_for_cn_gpu_alone(serve):
    server = serve(backend="auto", devices=[0], algo="cn/gpu",
                   more_pools={"other": {"algo": "cn/upx2"}},
                   env={"POCL_EXTRA_BUILD_FLAGS": "-cl-fast-relaxed-math"})
    assert "for cn/gpu: it failed its cn/gpu self-test" in server.log()
    assert server.log().count("hashing cn/upx2 on") == 2 and "taken out" not in server.log()
    Miner(server.ports[0]).earn(2)
