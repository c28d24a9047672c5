"""assay load, against our own server and against one that gets things wrong."""
import json
import signal
import socketserver
import subprocess
import threading
import time
from decimal import Decimal

import pytest

from harness import ASSAY, REASONS, free_port, run

MIX = "duplicate=8,stale=5,low=8,forged=8,malformed=8,unknown_job=8,unauthorized=8"


def load(port, *options):
    done = run("load", "--connect", f"127.0.0.1:{port}", "--json", "--backend", "cpu", *options)
    return done, json.loads(done.stdout or "{}")


@pytest.mark.threads
@pytest.mark.parametrize("algo, difficulty, options, absent", [
    ("cn/0", 2, ["--shares", 60], {"stale"}),
    ("whirlpoolx", 5e-10, ["--shares", 5000, "--threads", 2], {"stale", "bad_hash"}),
    ("sha256d", 5e-10, ["--rate", 1000, "--seconds", 3, "--churn", 2], {"bad_hash"}),
    ("sha256d", 1e-10, ["--seconds", 1], {"stale", "bad_hash", "low_difficulty"})])
def test_load_and_redis_agree(serve, redis, algo, difficulty, options, absent):
    server = serve(algo=algo, port={"difficulty": difficulty},
                   block_seconds=3600 if "stale" in absent else 0.4)
    done, report = load(server.port, "--algo", algo, "--miners", 3, "--mix", MIX, *options)
    assert done.returncode == 0 and report["wrong"] == 0 and report["answered"] == report["sent"]
    assert {reason for reason in REASONS if not report[reason]} == absent | {"busy"}
    assert (report["reconnections"] > 0) == ("--churn" in options)
    work = (Decimal(repr(difficulty)) * report["accepted"]).normalize()
    redis.expect_totals({"accepted": report["accepted"], "work": format(work, "f"),
                         "rejected": report["sent"] - report["accepted"],
                         **{f"rejected:{reason}": report[reason] for reason in REASONS}})


class Pushover(socketserver.StreamRequestHandler):
    """Another pool's wording, replies in pairs the wrong way round, and no check for duplicates."""

    def say(self, **message):
        self.wfile.write(json.dumps(message).encode() + b"\n")

    def handle(self):
        held = []
        for request in map(json.loads, self.rfile):
            if request["method"] == "mining.subscribe":
                self.say(id=request["id"], result=[[], "a1", 4], error=None)
                self.say(id=None, method="mining.set_difficulty", params=[1e-10])
                self.say(id=None, method="client.show_message", params=["hello"])
                self.say(id=None, method="mining.notify",
                         params=["j", "00" * 32, "01", "02", [], *["00000001"] * 3, True])
                continue
            held.append(request["id"])
            while held and (len(held) % 2 == 0 or request["method"] != "mining.submit"):
                for id in reversed(held):
                    self.say(error=None, result=True, id=id)
                held.clear()


@pytest.mark.parametrize("mix, wrong", [("duplicate=0", 0), ("duplicate=100", 10)])
def test_load_fails_on_a_wrong_verdict(mix, wrong):
    with socketserver.TCPServer(("127.0.0.1", 0), Pushover) as server:
        thread = threading.Thread(target=server.handle_request)
        thread.start()
        done, report = load(server.server_address[1], "--algo", "sha256d", "--miners", 1,
                            "--shares", 10, "--mix", mix)
        thread.join()
    assert (report["wrong"], report["accepted"]) == (wrong, 10 + wrong)
    assert done.returncode == bool(wrong)
    assert ("accepted for a share that is duplicate" in done.stderr) == bool(wrong)


@pytest.mark.parametrize("answers", [0, 8])
def test_an_interrupted_load_waits_while_answers_come(answers):
    class Dawdler(Pushover):
        def say(self, **message):
            if message.get("result") is not True or message["id"] <= 2:
                return super().say(**message)
            owed.append(message)
            if len(owed) == 8:
                process.send_signal(signal.SIGINT)
                for reply in owed[:answers]:
                    time.sleep(1)
                    super().say(**reply)

    owed = []
    with socketserver.TCPServer(("127.0.0.1", 0), Dawdler) as server:
        process = subprocess.Popen(
            [ASSAY, "load", "--connect", f"127.0.0.1:{server.server_address[1]}", "--json",
             "--backend", "cpu", "--algo", "sha256d", "--miners", "1", "--in-flight", "8"],
            text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        server.handle_request()
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 1
    if answers:
        assert json.loads(output)["accepted"] == 8 and "stopped before its end" in errors
    else:
        assert "stopped with shares unanswered" in errors


def test_load_explains_what_stops_it(serve):
    for port, options, says in [(free_port(), [], "connection refused"),
                                (serve().port, ["--algo", "skein"], "is --algo right?"),
                                (1, ["--mix", "duplicate=60,low=60"], "--mix must be")]:
        done, _ = load(port, *options)
        assert done.returncode and says in done.stderr


def test_load_gives_up_finding_and_fails_when_nothing_is_judged(serve, faults):
    port = serve(algo="sha256d", port={"difficulty": 1e6}).port
    done, _ = load(port, "--algo", "sha256d", "--find-seconds", 1)
    assert done.returncode == 1 and "lower the port's difficulty" in done.stderr
    port = serve(node=2, algo="sha256d", port={"difficulty": 1e-10}, env=faults.env).port
    faults.on("sync-fails")
    done, report = load(port, "--algo", "sha256d", "--mix", "stale=5")
    assert done.returncode == 1 and report["busy"] == 1000
    assert "no share was judged" in done.stderr and "no stale share was sent" in done.stderr


@pytest.mark.plain
def test_load_sends_even_when_blocks_outpace_its_finding(serve):
    port = serve(algo="scrypt", port={"difficulty": 3e-5}, block_seconds=0.1).port
    done, report = load(port, "--algo", "scrypt", "--shares", 2000, "--miners", 2, "--seconds", 1,
                        "--in-flight", 1)
    assert report["sent"] and report["wrong"] == 0 and "found while sending" in done.stderr


def test_the_twin_of_a_busy_share_may_be_accepted(serve):
    port = serve(max_queue_seconds=0.01, cpu_threads=1).port
    done, report = load(port, "--shares", 120, "--miners", 60, "--mix", "duplicate=100")
    assert done.returncode == 0 and report["busy"] and report["wrong"] == 0
