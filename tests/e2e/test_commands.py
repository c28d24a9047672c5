"""hash, check, bench and demo."""
import json
import os
import re
import signal
import subprocess
import urllib.request

import pytest

from harness import ASSAY, ROOT, hash_lines, make_config, run, vectors, wait_for
from miners import MULTIPLIERS

VECTOR = vectors("cn-0")[0]
LINE = json.dumps(VECTOR)


@pytest.mark.plain
@pytest.mark.parametrize("backend", ["auto", "cpu", "opencl"])
def test_hash_gives_the_vectors_in_order(backend):
    cases = [case for name in ["cn-0", *MULTIPLIERS] for case in vectors(name)]
    cases += cases[::17]  # algorithms by turns
    lines = [{**case, "target": case["hash"][48:]} for case in cases[:5]]
    lines += [{**cases[5], "target": "00" * 8}] + cases[6:]
    extras = [{"meets_target": True}] * 5 + [{"meets_target": False}] + [{}] * len(cases)
    assert hash_lines(lines, backend) == [{"hash": c["hash"], **e} for c, e in zip(cases, extras)]


@pytest.mark.threads
def test_hash_explains_each_bad_line_and_goes_on():
    bad = {"{": "not JSON", "[]": "JSON object", "x" * 2**21: "longer than",
           json.dumps({**VECTOR, "algo": "é" * 900}): "unknown algo",
           json.dumps({**VECTOR, "input": "00" * 42}): "43 to 407",
           json.dumps({**VECTOR, "input": "00" * 408}): "43 to 407",
           json.dumps({**VECTOR, "input": "0" * 151}): "even number",
           json.dumps({**VECTOR, "input": "zz" * 76}): "hex digits",
           json.dumps({**VECTOR, "target": "ffffffff"}): "16 hex digits"}
    done = run("hash", stdin="".join(f"{line}\n{LINE}\n" for line in bad))
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert results[1::2] == [{"hash": VECTOR["hash"]}] * len(bad)
    for says, result in zip(bad.values(), results[::2]):
        assert says in result["error"]
    assert done.returncode == 0 and "9 of 18 lines" in done.stderr


def test_hash_reads_files_as_people_save_them(tmp_path):
    path = tmp_path / "in.jsonl"
    shouted = json.dumps({"algo": "CryptoNight", "input": VECTOR["input"].upper(), "n": 2**70})
    path.write_bytes(f"\ufeff{LINE}\r\n\r\n{shouted}".encode())
    assert run("hash", path).stdout == f'{{"hash":"{VECTOR["hash"]}"}}\n' * 2
    path.write_bytes(f"\ufeff\r\n{LINE}\n".encode())
    assert run("hash", path).stdout == f'{{"hash":"{VECTOR["hash"]}"}}\n'
    for encoding in ["utf-16", "utf-16-le", "utf-16-be"]:
        path.write_bytes(f"{LINE}\r\n{LINE}\r\n".encode(encoding))
        assert all("UTF-16" in line for line in run("hash", path).stdout.splitlines() or [""])
    missing = run("hash", tmp_path / "missing")
    assert missing.returncode == 1 and "missing: No such file" in missing.stderr


def test_hash_names_comments_and_trailing_commas_by_their_lines():
    lines = ["# shares", "", LINE + " // one", "x" * 2**21, LINE + ",", LINE[:-1] + ", }", "{}"]
    errors = [json.loads(line)["error"]
              for line in run("hash", stdin="\n".join(lines)).stdout.splitlines()]
    expected = [(1, "no comments"), (3, "no comments"), (4, "longer than"), (5, "trailing comma"),
                (6, "trailing comma"), (7, "algo and input")]
    assert len(errors) == len(expected)
    for error, (number, says) in zip(errors, expected):
        assert error.startswith(f"line {number}: ") and says in error


def test_hash_answers_a_line_before_the_next_comes():
    with subprocess.Popen([ASSAY, "hash"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        print(LINE, file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline()) == {"hash": VECTOR["hash"]}
    assert process.returncode == 0


def check(tmp_path, contents):
    path = tmp_path / "pool.json"
    path.write_bytes(contents if isinstance(contents, bytes) else json.dumps(contents).encode())
    return run("check", "--config", path)


def test_the_example_and_documented_configs_pass(tmp_path):
    example = (ROOT / "deploy/assay.json").read_bytes()
    documented = [block.encode() for page in ["README.md", "docs/configuration.md"]
                  for block in re.findall(r"```json\n(.*?)```", (ROOT / page).read_text(), re.S)]
    assert documented
    for text in [example, b"\xef\xbb\xbf" + example.replace(b"\n", b"\r\n"), *documented]:
        assert check(tmp_path, text).returncode == 0


@pytest.mark.parametrize("path, value, says", [
    ("nodes", 1, "nodes: unknown key"),
    ("node", None, "node: is missing"),
    ("node", "1", "node: must be a whole number from 0 to 65535, without quotes"),
    ("backend", "gpu", "backend: must be"),
    ("gpu_memory", 4096, "gpu_memory: must be a size"),
    ("never_ban", ["10.0.0.0/33"], "never_ban: entry 1"),
    ("http", {"port": 80}, "http.port: unknown key"),
    ("redis.url", "localhost", "redis.url: must start with"),
    ("pools", [], "pools: needs at least one"),
    ("pools.0.name", "a}b", "pools[0].name: must be"),
    ("pools.0.algo", "cn/9", 'pools[0].algo: unknown algorithm "cn/9"'),
    ("pools.0.source", "demo", "pools[0].source: must be an object"),
    ("pools.0.source.type", "magic", "pools[0].source.type: must be"),
    ("pools.0.source.block_second", 1, "pools[0].source.block_second: unknown key"),
    ("pools.0.ports.1.listen", "127.0.0.1:1", "pools[0].ports[1].listen: another port"),
    ("pools.0.ports.1.listen", "3333", "pools[0].ports[1].listen: must be an IP address"),
    ("pools.0.ports.0.difficulty", 0, "pools[0].ports[0].difficulty: must be"),
    ("pools.0.ports.0.difficulty", 1.5, "pools[0].ports[0].difficulty: must be"),
    ("pools.0.ports.0.min_difficulty", 2, "pools[0].ports[0].min_difficulty: must be"),
    ("pools.0.ports.1.difficulty", 2**32, "ports[1].difficulty: must be a whole number from 1 to "
                                          "4294967295"),
    ("pools.0.algo", "skein", "pools[0].ports[1].target_digits: unknown key"),
    ("capture", {"max_size": "1 GiB"}, "capture.path: is missing"),
    ("pools.0.ports.0.vardiff", "no", "pools[0].ports[0].vardiff: must be true or false")])
def test_check_names_the_file_and_the_key(tmp_path, path, value, says):
    place = config = make_config("data", "redis://127.0.0.1", [
        {"listen": "127.0.0.1:1"}, {"listen": "[::1]:1", "target_digits": 8}])
    *parents, key = path.split(".")
    for parent in parents:
        place = place[int(parent) if parent.isdigit() else parent]
    place[key] = value
    if value is None:
        del place[key]
    done = check(tmp_path, config)
    assert done.returncode == 1 and "pool.json: " in done.stderr and says in done.stderr


@pytest.mark.parametrize("text, says", [
    (b'{\n"node": 1,\n}', "line 2, column 10: JSON allows no trailing comma"),
    ('\ufeff{"é": [1, \r\n\r\n]}'.encode(), "line 1, column 9: JSON allows no trailing comma"),
    (b'{"node": }', "unexpected token"), (b'{"node": 1,', "cut short"), (b"", "line 1"),
    (b'{\n// one\n}', "line 2, column 1: JSON has no comments"),
    (b'{"node": 1, /* one */\n}', "line 1, column 13: JSON has no comments"),
    (b'{}\n# one', "line 2, column 1: JSON has no comments"),
    ('{\n"data_dir": "é"}'.encode("latin-1"), "line 2, column 13: the text is not UTF-8"),
    (b'{"node": 1,\n"node": 2}', "duplicate"), ("{}".encode("utf-16"), "UTF-16"),
    ('{“node”: 1}'.encode(), "straight double quotes"), (b"[]", "one JSON object"),
    (b'{"url" "redis://:xyzzy@h"}', "line 1"), (b'{"url": "redis://:"xyzzy@h"}', "line 1")])
def test_check_names_the_line_of_bad_json(tmp_path, text, says):
    done = check(tmp_path, text)
    assert done.returncode == 1 and "pool.json" in done.stderr and says in done.stderr
    assert "xyzzy" not in done.stderr


@pytest.mark.parametrize("path, says", [
    ("new.cap", None), ("pool.json", None), ("var/data/new.cap", None), ("var/.//new.cap", None),
    ("missing/new.cap", "No such file"), ("var/dat/new.cap", "No such file"),
    ("var/data/more/new.cap", "No such file"), ("pool.json/new.cap", "Not a directory"),
    ("new/", "Is a directory"), ("x" * 256, "File name too long")])
def test_check_tells_whether_a_capture_could_be_created(tmp_path, path, says):
    config = make_config(os.path.relpath(tmp_path / "var/data"), "redis://h", {})
    done = check(tmp_path, {**config, "capture": {"path": f"{tmp_path}/{path}"}})
    assert done.returncode == bool(says) and os.listdir(tmp_path) == ["pool.json"]
    assert not says or "pool.json: capture.path: cannot create" in done.stderr
    assert not says or says in done.stderr


def test_check_names_a_certificate_in_utf16(tmp_path):
    path = tmp_path / "pool.pem"
    path.write_text("-----BEGIN CERTIFICATE-----\n", encoding="utf-16")
    config = make_config("data", "redis://h", {"tls": {"certificate": str(path)}})
    assert "pool.pem as a PEM certificate: it is UTF-16" in check(tmp_path, config).stderr


@pytest.mark.parametrize("difficulty", [0, -1, 1e-19, 1e19, "1"])
def test_check_refuses_a_v1_difficulty_out_of_range(tmp_path, difficulty):
    config = make_config("data", "redis://h", {"difficulty": difficulty}, algo="scrypt")
    assert "ports[0].difficulty: must be a number from 1e-18" in check(tmp_path, config).stderr


@pytest.mark.parametrize("backend, last", [("cpu", "sustained"), ("opencl", "header arrays")])
def test_bench_reports_each_size_and_checks_its_hashes(backend, last):
    done = run("bench", "--algo", "sha256d", "--backend", backend, "--seconds", 1, "--json")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0 and [row.get("batch") for row in rows[:3]] == [1, 4, 16]
    assert rows[-1]["work"] == last and all(row["rate"] > 0 for row in rows)


def test_misuse_is_explained():
    for arguments in [[], ["frob"], ["serve"], ["hash", "--backend", "gpu"], ["demo", "--what"],
                      ["demo", "--seconds"], ["demo", "--seconds", "-1"], ["devices", "extra"],
                      ["replay"], ["bench", "--algo", "x11"]]:
        done = run(*arguments)
        assert done.returncode == 2 and "usage: assay" in done.stderr


def test_a_port_in_use_is_named(serve):
    listen = f"127.0.0.1:{serve().port}"
    second = serve(wait=False, node=2, port={"listen": listen})
    assert second.process.wait(60) == 1 and f"cannot listen on {listen}" in second.log()


@pytest.mark.threads
@pytest.mark.parametrize("interrupted", [False, True])
def test_the_demo_runs_and_cleans_up(tmp_path_factory, interrupted):
    temporary = tmp_path_factory.mktemp("d")
    demo = subprocess.Popen([ASSAY, "demo", "--seconds", "600" if interrupted else "3"], text=True,
                            stdout=subprocess.PIPE, env={**os.environ, "TMPDIR": str(temporary)})
    url = wait_for(lambda: re.search(r"http://127\.0\.0\.1:\d+/", demo.stdout.readline()))[0]
    assert b'"cryptonight"' in urllib.request.urlopen(url + "api/pools", timeout=30).read()
    wait_for(lambda: re.search(r"accepted [1-9].* \| CPU", demo.stdout.readline()))
    assert list(temporary.glob("*/redis.sock"))
    if interrupted:
        demo.send_signal(signal.SIGINT)
    output = demo.communicate(timeout=120)[0]
    assert demo.returncode == 0 and "0 wrong verdicts" in output
    assert not list(temporary.iterdir())
