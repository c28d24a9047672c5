"""The CryptoNote conversation, apart from verdicts."""
import json
import socket
import struct

import pytest

from harness import wait_for
from miners import Miner, target_of, verdict


def difficulty_of(job):
    return (2**64 - 1) // target_of(job)


def test_login_gives_a_job_that_strict_miners_take(serve):
    miner = Miner(serve(port={"difficulty": 1000}).port, algo=["rx/0", "cn/0"])
    assert miner.welcome["status"] == "OK" and miner.welcome["extensions"] == ["algo", "keepalive"]
    assert miner.job["target"] == "efa7c64b37894100" and miner.job["algo"] == "cn/0"
    assert len(miner.job["blob"]) == 152 and miner.job["blob"][78:86] == "00000000"
    assert miner.call("keepalived", {"id": miner.session})["result"] == {"status": "KEEPALIVED"}
    assert verdict(miner.call("getjob", {"id": "other"})) == "unauthorized"


def test_no_blob_or_session_is_given_twice(serve):
    servers = [serve(), serve(node=2)]
    miners = [Miner(server.port) for server in servers for _ in range(20)]
    blobs = [miner.call("getjob", {"id": miner.session})["result"]["blob"] for miner in miners]
    for _ in range(2):
        servers[0].kill()
        servers[0].start()
        miners += [Miner(servers[0].port) for _ in range(20)]
    # Past the header, whose previous id is random, only the extranonce makes blobs differ.
    roots = [blob[86:] for blob in blobs + [miner.job["blob"] for miner in miners]]
    assert len(set(roots)) == len(roots)
    assert len({miner.session for miner in miners}) == len(miners)


def test_a_login_fixes_the_difficulty_within_the_ports_limits(serve, redis):
    port = serve(port={"difficulty": 100, "min_difficulty": 3, "max_difficulty": 5000,
                       "vardiff": True}).port
    for login, password, expected in [("a", "x", 100), ("a.w+700", "x", 700), ("a", "d=42", 42),
                                      ("a+0", "x", 3), ("a+" + "9" * 30, "x", 5000)]:
        assert difficulty_of(Miner(port, login, **{"pass": password}).job) == expected
    Miner(port, "a+1").earn(2)
    redis.expect_totals({"accepted": 2, "work": 6})


def test_vardiff_rises_in_steps_and_credits_each_job_its_own(serve, redis):
    miner = Miner(serve(port={"vardiff": True}).port)
    shares = miner.mine(40)
    assert miner.submit_all(shares[:35]) == ["accepted"] * 35
    if not miner.pushed_jobs:
        miner.wait_for_job()
    assert difficulty_of(miner.pushed_jobs[0]) == 4
    assert miner.submit_all(shares[35:]) == ["accepted"] * 5
    credit = difficulty_of(miner.job)
    miner.earn(1)
    redis.expect_totals({"accepted": 41, "work": 40 + credit})


def test_vardiff_falls_on_a_timer_to_the_minimum_and_spares_fixed_logins(serve):
    port = serve(port={"difficulty": 1000, "min_difficulty": 200, "vardiff": True,
                       "share_seconds": 0.1}).port
    fixed, silent = Miner(port, "a+900"), Miner(port)
    assert [difficulty_of(silent.wait_for_job()) for _ in range(3)] == [500, 250, 200]
    fixed.call("keepalived", {"id": fixed.session})
    assert difficulty_of(fixed.job) == 900


def test_nicehash_ports_own_the_last_nonce_byte_and_others_leave_it_free(serve):
    server = serve(port=[{"nicehash": True}, {}])
    miner, proxy = Miner(server.ports[0]), Miner(server.ports[1])
    assert "nicehash" in miner.welcome["extensions"] and miner.job["blob"][84:86] != "00"
    miner.earn(1)
    assert miner.submit(miner.share("01000000", "00" * 32)) == "malformed"
    proxy.job["blob"] = proxy.job["blob"][:84] + "7f" + proxy.job["blob"][86:]
    proxy.earn(1)


@pytest.mark.parametrize("params, says", [
    ({"login": ""}, "empty"), ({"login": 5}, "params.login"), ({"login": "a" * 256}, "255"),
    ({"login": "a+b"}, "difficulty"), ({"login": "a", "algo": ["rx/0"]}, "cn/0")])
def test_a_refused_login_says_why_and_hangs_up(serve, params, says):
    miner = Miner(serve().port, login=None)
    assert says in miner.call("login", params)["error"]["message"]
    assert miner.message() is None


def test_junk_before_login_is_counted_and_not_recorded(serve, redis):
    server = serve()
    miner = Miner(server.port, login=None)
    assert verdict(miner.call("submit", {})) == "unauthorized"
    miner.send(b"GET / HTTP/1.1\r\n" * 200)
    assert [verdict(reply) for reply in iter(miner.reply, None)] == ["malformed"] * 99
    server.stop()
    assert "100 lines of junk" in server.log() and redis.totals() == {}


def test_malformed_lines_get_errors_and_disturb_nothing(serve, redis):
    miner = Miner(serve().port)
    share = miner.mine(1)[0]
    lines = [b"junk", b"[]", b"{}", b"\xff\xfe", b'{"a":"\x00"}', b"[" * 5000, b'{"method":7}',
             b'{"id":{},"method":"submit"}', b'{"id":1,"id":2}', b'{"method":"submit","params":[]}',
             b'{"id":"' + b"i" * 200 + b'","method":"submit"}', b'{"id":99999999999999999999}']
    for key, values in {"nonce": ["", "0000000", "000000000", "0x000000", " 0000000", "g" * 8, 0],
                        "result": [share["result"][1:], share["result"] + "00", None],
                        "job_id": [1, None]}.items():
        lines += [miner.line("submit", {**share, key: value}).strip() for value in values]
    miner.send(b"\r\n\r\n".join(lines) + b"\n")
    assert [verdict(miner.reply()) for _ in lines] == ["malformed"] * len(lines)
    assert "unknown method" in miner.call("mining.subscribe", [])["error"]["message"]
    assert "already" in miner.call("login", {"login": "bob"})["error"]["message"]
    assert miner.submit(share) == "accepted"
    redis.expect_totals({"accepted": 1, "work": 1, "rejected": len(lines),
                         "rejected:malformed": len(lines)})


def test_an_endless_line_is_refused_after_earlier_shares_are_answered(serve):
    miner = Miner(serve().port)
    miner.send_shares(miner.mine(2))
    miner.send(b"x" * 20000)
    assert miner.verdicts(2) == ["accepted"] * 2
    assert "longer than 16384" in miner.reply()["error"]["message"]
    assert miner.message() is None


def test_ids_are_echoed_and_replies_keep_order(serve):
    miner = Miner(serve().port)
    ids = [1, 1, 'a"b\n', None, 0.1, 2**63 - 1]
    methods = ["submit", "keepalived", "submit", "getjob", "submit", "nonsense"]
    text = "".join(json.dumps({"id": id, "method": method, "params": params}) + "\n"
                   for id, method, params in zip(ids, methods, miner.mine(len(ids))))
    miner.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in text.encode():
        miner.send(bytes([byte]))
    miner.socket.shutdown(socket.SHUT_WR)
    replies = list(iter(miner.reply, None))
    assert [reply["id"] for reply in replies] == ids
    assert [reply["error"] is None for reply in replies] == [True] * 5 + [False]


@pytest.mark.parametrize("resets", [False, True])
def test_shares_outlive_their_connection(serve, redis, resets):
    """It is a stranger's, so most of its lines are still unread when it goes."""
    miner = Miner(serve(algo="cn-pico", never_ban=[], max_queue_seconds=300).port)
    miner.send_shares(miner.mine(100))
    miner.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
    miner.close()
    redis.expect_accepted(100)


def test_a_client_that_never_reads_is_held_back_and_loses_nothing(serve):
    server = serve()
    deaf = Miner(server.port)
    line = deaf.line("getjob", {"id": deaf.session})
    deaf.socket.settimeout(1)
    sent = 0
    with pytest.raises(socket.timeout):
        while sent < 100e6:
            sent += deaf.socket.send((line * 1000)[sent % len(line):])
    Miner(server.port).earn(1)
    deaf.socket.settimeout(60)
    deaf.socket.shutdown(socket.SHUT_WR)
    assert sum(1 for _ in deaf.lines) == sent // len(line)


def test_a_client_that_has_finished_sending_gets_the_replies_still_queued(serve):
    server, miners = serve(loops=1), {}
    for count in range(100, 500, 100):  # for some, the last are more than the kernel takes
        narrow = socket.socket()
        narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        narrow.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 256)
        narrow.settimeout(60)
        narrow.connect(("127.0.0.1", server.port))
        miner = miners[count] = Miner(narrow)
        miner.send(miner.line("getjob", {"id": miner.session}) * count)
        narrow.shutdown(socket.SHUT_WR)
    other = Miner(server.port)
    for _ in range(5):  # turns of the loop
        other.call("keepalived", {"id": other.session})
    assert [sum(1 for _ in miner.lines) for miner in miners.values()] == list(miners)


def test_connections_past_the_limit_are_refused(serve):
    server = serve(max_connections=2)
    miners = [Miner(server.port), Miner(server.port)]
    assert Miner(server.port, login=None).message() is None
    server.wait_for_log("refusing connections")
    miners[0].earn(1)
    miners[1].close()

    def is_let_in():
        try:
            return Miner(server.port, login=None).call("login", {"login": "a"})
        except ConnectionError:
            return False
    wait_for(is_let_in)


def test_pools_are_kept_apart(serve, redis):
    server = serve(more_pools={"second": {}})
    Miner(server.ports[0]).earn(1)
    Miner(server.ports[1]).earn(2)
    redis.expect_accepted(1)
    redis.expect_totals({"accepted": 2, "work": 2}, pool="second")
