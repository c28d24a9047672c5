"""rx/0 through assay hash and assay load."""
import json
import os
import resource
import socketserver
import subprocess
import threading

import pytest

from harness import ASSAY, hash_lines, run, vectors

VECTORS = vectors("rx-0")


def test_the_vectors_pass_among_other_algorithms():
    lines = [line for trio in zip(VECTORS[:8], vectors("sha256d"), VECTORS[8:]) for line in trio]
    assert [answer["hash"] for answer in hash_lines(lines)] == [line["hash"] for line in lines]


def test_a_seed_or_a_height_is_read_only_where_it_is_needed():
    blob = VECTORS[0]["input"]
    seeds = [{}, *({"seed_hash": bad} for bad in [None, 7, "", "0" * 63, "0" * 66, "g" * 64])]
    other = {**vectors("sha256d")[0], "seed_hash": "", "height": "tall"}
    *refused, last = hash_lines([{"algo": "rx/0", "input": blob, **s} for s in seeds] + [other])
    assert refused == [{"error": f"line {number}: rx/0 needs a seed_hash of 64 hex digits"}
                       for number, _ in enumerate(seeds, 1)]
    assert last == {"hash": other["hash"]}


def test_a_height_must_be_a_whole_number():
    good = vectors("cn-r")[0]
    heights = [None, -1, 1.5, "7", True, 2**53, 10**30]
    *refused, last = hash_lines([{**good, "height": height} for height in heights] + [good])
    assert ["needs the block's height" in line["error"] for line in refused] == [True] * 7
    assert last == {"hash": good["hash"]}


@pytest.mark.plain
def test_the_opencl_backend_says_that_the_cpu_has_randomx():
    done = run("hash", "--backend", "opencl", stdin=json.dumps(VECTORS[0]))
    assert json.loads(done.stdout) == {"hash": VECTORS[0]["hash"]}
    assert "no device runs RandomX; hashing rx/0 on CPU" in done.stderr


@pytest.mark.plain
def test_a_failed_allocation_gives_an_error_and_no_hash():
    def leave_no_room_for_a_cache():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # for few threads
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))

    lines = [VECTORS[0], vectors("sha256d")[0], VECTORS[8]]
    done = subprocess.run(
        [ASSAY, "hash", "--backend", "cpu"],
        input="\n".join(map(json.dumps, lines)), env={**os.environ, "MALLOC_ARENA_MAX": "1"},
        capture_output=True, text=True, timeout=60, preexec_fn=leave_no_room_for_a_cache)
    first, header, last = map(json.loads, done.stdout.splitlines())
    assert header == {"hash": lines[1]["hash"]}
    assert "short of memory" in first["error"] and "short of memory" in last["error"]
    assert "no memory for its 256 MiB cache" in done.stderr and "2 of 3 lines" in done.stderr


class Pool(socketserver.StreamRequestHandler):
    """Hands out the server's `jobs`, a new block for every second share, and keeps the shares."""

    def say(self, **message):
        self.wfile.write(json.dumps(message).encode() + b"\n")

    def handle(self):
        jobs = ({"job_id": str(number), "target": "ff" * 8, **job}
                for number, job in enumerate(self.server.jobs))
        for request in map(json.loads, self.rfile):
            if request["method"] == "login":
                self.say(id=request["id"], error=None, result={"id": "s", "job": next(jobs)})
                continue
            self.server.shares.append(request["params"])
            if len(self.server.shares) % 2 == 0 and (job := next(jobs, None)):
                self.say(method="job", params=job)
            self.say(id=request["id"], error=None, result={"status": "OK"})


def mine(jobs, shares):
    with socketserver.TCPServer(("127.0.0.1", 0), Pool) as pool:
        pool.jobs, pool.shares = jobs, []
        threading.Thread(target=pool.handle_request, daemon=True).start()
        return run("load", "--connect", f"127.0.0.1:{pool.server_address[1]}", "--backend", "cpu",
                   "--miners", 1, "--in-flight", 1, "--shares", shares), pool.shares


@pytest.mark.plain
def test_load_follows_the_algorithm_height_seed_and_length_of_each_job():
    jobs = [{"blob": "01" * 76}, {"blob": "04" * 76, "algo": "cn/r", "height": 1806260},
            {"blob": "02" * 77, "algo": "rx/0", "seed_hash": "0a" * 32},
            {"blob": "03" * 407, "algo": "rx/0", "seed_hash": "0b" * 32}]
    done, shares = mine(jobs, 8)
    assert done.returncode == 0, done.stderr
    assert [share["job_id"] for share in shares] == list("00112233")
    lines = [{"algo": "cn/0", **job, "input": job["blob"][:78] + share["nonce"] + job["blob"][86:]}
             for share in shares for job in [jobs[int(share["job_id"])]]]
    assert hash_lines(lines) == [{"hash": share["result"]} for share in shares]


@pytest.mark.parametrize("job, says", [
    ({"algo": "rx/0"}, "without a seed_hash"), ({"algo": "rx/9"}, '"rx/9", which cannot be mined'),
    ({"algo": "cn/r"}, "without a height"), ({"algo": "sha256d"}, "cannot be mined")])
def test_load_refuses_a_job_that_it_cannot_hash(job, says):
    done, shares = mine([{"blob": "01" * 76, **job}], 1)
    assert done.returncode == 1 and says in done.stderr and not shares
