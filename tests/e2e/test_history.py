"""Days of shares, written straight into journals and recorded late and out of order."""
import ctypes
import ctypes.util
import random
import struct
import time
from collections import Counter

import pytest

from web import HTTP, Web

xxh64 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH64
xxh64.argtypes, xxh64.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64], ctypes.c_uint64
ACCEPTED, STALE = 0, 4
DAY = 86400


def fields(*values):
    out = bytearray()
    for value in values:
        number = len(value) if isinstance(value, bytes) else value
        while number > 127:
            out.append(number & 127 | 128)
            number >>= 7
        out += bytes([number]) + (value if isinstance(value, bytes) else b"")
    return bytes(out)


def write_journal(directory, node, shares):
    """Of cn/0 shares by alice.rig, each given as its Unix seconds, verdict and difficulty."""
    payload = fields(1, b"main", b"alice", b"rig", b"192.0.2.%d:1" % node) + b"".join(
        fields(2, b"cn/0", b"job", b"", 1, 1, difficulty, 0)
        + fields(3, 1000 * at, verdict, 1, b"", b"", b"")
        for at, verdict, difficulty in shares)
    head, frame = b"ASSAYJNL" + struct.pack("<IIQ", 1, node, node), struct.pack(
        "<IQQ", len(payload), 1, 0) + payload
    (directory / "journal").mkdir(parents=True)
    (directory / "journal/0000000000000001.log").write_bytes(
        head + struct.pack("<Q", xxh64(head, len(head), 0))
        + b"FRAM" + struct.pack("<Q", xxh64(frame, len(frame), node)) + frame)


def test_each_bucket_and_window_holds_the_shares_of_its_time(serve, redis, tmp_path):
    chance, now, shares = random.Random(7), int(time.time()), []
    for node in 1, 2, 3:
        own = [(now - chance.randrange(node * age), chance.choice([ACCEPTED] * 3 + [STALE]),
                chance.randrange(1, 10**6)) for age in [100, 1000, 4000, DAY, 8 * DAY] * 300]
        write_journal(tmp_path / str(node), node, own)
        web = Web(serve(node=node, data_dir=tmp_path / str(node), http=HTTP))
        shares += own
        web.await_shares(len(shares))

    for path, ranges in [("", {"15m": 10, "24h": 300, "7d": 3600}),
                         ("/miners/alice", {"1h": 300, "24h": 3600}),
                         ("/miners/alice/workers/rig", {"1h": 300, "24h": 3600})]:
        for name, step in ranges.items():
            counts, work = Counter(), Counter()
            for at, verdict, difficulty in shares:
                counts[at - at % step, verdict] += 1
                work[at - at % step] += difficulty * (verdict == ACCEPTED)
            history = web(f"/api/pools/main{path}/history?range={name}")
            assert history["step"] == step
            for point in history["points"]:
                start = point["time"] // 1000
                assert point["accepted"] == counts[start, ACCEPTED]
                assert point["rejected"] == counts[start, STALE]
                assert point["hashrate"] == pytest.approx(work[start] / step) \
                    or point is history["points"][-1]

        before, account, after = time.time(), web("/api/pools/main" + path), time.time()
        assert account["last_seen"] == 1000 * max(shares)[0]
        for name, seconds, step in ("1m", 60, 10), ("15m", 900, 300), ("24h", DAY, 3600):
            least, most = (sum(d for at, v, d in shares if v == ACCEPTED and at >= since)
                           for since in (after - seconds + step, before - seconds - step))
            assert least - 1 <= account["hashrate"][name] * seconds <= most + 1
    assert int(redis("strlen", "assay:{main}:history:alice:rig")[0]) <= 1500
    assert int(redis("strlen", "assay:{main}:history")[0]) <= 50000


def test_a_clock_that_ran_ahead_does_not_hide_later_shares(serve, tmp_path):
    now = int(time.time())
    write_journal(tmp_path / "1", 1, [(now + 9 * DAY + 3600 * i, ACCEPTED, 1) for i in range(30)])
    Web(serve(data_dir=tmp_path / "1", http=HTTP)).await_shares(30)
    write_journal(tmp_path / "2", 2, [(now, ACCEPTED, 7200)])
    web = Web(serve(node=2, data_dir=tmp_path / "2", http=HTTP))
    web.await_shares(31)
    miner = web("/api/pools/main/miners/alice")
    assert (miner["hashrate"]["1h"], miner["last_seen"]) == (2, 1000 * now)
