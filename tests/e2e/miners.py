"""Miners on real sockets."""
import hashlib
import json
import socket
from fractions import Fraction

from harness import hash_lines

MULTIPLIERS = {"sha256d": 1, "scrypt": 65536, "skein": 1, "skein2": 1, "whirlpoolx": 1,
               "lyra2re": 128, "lyra2rev2": 256}
V1_ERRORS = {(20, "Malformed request"): "malformed", (20, "Server busy"): "busy",
             (21, "Job not found"): "unknown_job", (21, "Stale job"): "stale",
             (22, "Duplicate share"): "duplicate", (23, "Low difficulty share"): "low_difficulty",
             (24, "Unauthorized worker"): "unauthorized", (25, "Not subscribed"): "not_subscribed"}


def verdict(reply):
    if reply["error"] is None:
        assert reply["result"] == {"status": "OK"}
        return "accepted"
    return reply["error"]["reason"]


def word(hash_hex):
    return int.from_bytes(bytes.fromhex(hash_hex)[24:], "little")


def target_of(job):
    """As xmrig reads it."""
    sent = int.from_bytes(bytes.fromhex(job["target"]), "little")
    return sent if len(job["target"]) == 16 else (2**64 - 1) // ((2**32 - 1) // sent)


class Client:
    def __init__(self, port, host="127.0.0.1"):
        """`port` may be a socket that is connected."""
        self.socket = (socket.create_connection((host, port), timeout=60)
                       if isinstance(port, int) else port)
        self.lines = self.socket.makefile("rb")
        self.last_id = 0

    def close(self):
        self.lines.close()
        self.socket.close()

    def line(self, method, params):
        self.last_id += 1
        request = {"id": self.last_id, "jsonrpc": "2.0", "method": method, "params": params}
        return json.dumps(request).encode() + b"\n"

    def send(self, data):
        self.socket.sendall(data)

    def message(self):
        """The next line, or None when the server has hung up."""
        line = self.lines.readline()
        if not line:
            return None
        message = json.loads(line)
        if "method" in message:
            self.notified(message)
        return message

    def lines_waiting(self):
        return self.socket.recv(1 << 20, socket.MSG_PEEK).count(b"\n")

    def reply(self):
        while (message := self.message()) and "method" in message:
            pass
        return message

    def call(self, method, params):
        self.send(self.line(method, params))
        return self.reply()


class Miner(Client):
    """Speaks CryptoNote stratum. Its hashes come from `assay hash`, which the vectors vouch for."""

    def __init__(self, port, login="alice", host="127.0.0.1", **params):
        super().__init__(port, host)
        self.next_nonce, self.pushed_jobs = 0, []
        if login is not None:
            self.welcome = self.call("login", {"login": login, "pass": "x", **params})["result"]
            self.session, self.job = self.welcome["id"], self.welcome["job"]

    def notified(self, message):
        assert message["method"] == "job"
        self.job = message["params"]
        self.pushed_jobs.append(self.job)

    def wait_for_job(self):
        assert self.message()["method"] == "job"
        return self.job

    def share(self, nonce, result, job=None):
        return {"id": self.session, "job_id": (job or self.job)["job_id"], "nonce": nonce,
                "result": result}

    def fresh_nonce(self):
        self.next_nonce += 1
        return (self.next_nonce - 1).to_bytes(3, "little").hex() + self.job["blob"][84:86]

    def attempts(self, count):
        """True hashes, whether or not they meet the target."""
        nonces, blob = [self.fresh_nonce() for _ in range(count)], self.job["blob"]
        known = {key: self.job[key] for key in ("algo", "height", "seed_hash") if key in self.job}
        hashes = hash_lines({**known, "input": blob[:78] + nonce + blob[86:]} for nonce in nonces)
        return [self.share(nonce, line["hash"]) for nonce, line in zip(nonces, hashes)]

    def mine(self, count):
        shares = []
        while len(shares) < count:
            shares += [s for s in self.attempts(max(count - len(shares), 4))
                       if word(s["result"]) <= target_of(self.job)]
        return shares[:count]

    def forge(self, count, claim="00" * 32):
        """The default claim meets any target, and so is a block's."""
        return [self.share(self.fresh_nonce(), claim) for _ in range(count)]

    def send_shares(self, shares):
        self.send(b"".join(self.line("submit", share) for share in shares))

    def verdicts(self, count):
        replies = [self.reply() for _ in range(count)]
        assert [r["id"] for r in replies] == list(range(self.last_id - count + 1, self.last_id + 1))
        return [verdict(reply) for reply in replies]

    def submit_all(self, shares):
        self.send_shares(shares)
        return self.verdicts(len(shares))

    def submit(self, share):
        return self.submit_all([share])[0]

    def earn(self, count):
        assert self.submit_all(self.mine(count)) == ["accepted"] * count


def sha256d(data):
    return hashlib.sha256(hashlib.sha256(data).digest()).digest()


class V1Miner(Client):
    """Speaks Stratum V1. It builds its own headers and targets, and prefers hashlib to Assay."""

    def __init__(self, port, login="alice", password="x", algo="sha256d", greet=True):
        super().__init__(port)
        self.algo, self.login, self.counter = algo, login, 0
        self.notices, self.job, self.next_difficulty = [], None, Fraction(1)
        if greet:
            self.greet(password)

    def greet(self, password="x"):
        self.subscribe()
        assert self.call("mining.authorize", [self.login, password])["result"] is True
        self.wait_for_job()

    def subscribe(self):
        _, self.extranonce1, self.extranonce2_size = self.call("mining.subscribe", [])["result"]

    def notified(self, message):
        assert message["id"] is None
        self.notices.append(message["method"])
        if message["method"] == "mining.set_difficulty":
            self.next_difficulty = Fraction(repr(message["params"][0]))
        elif message["method"] == "mining.notify":
            self.job, self.difficulty = message["params"], self.next_difficulty

    def wait_for_job(self):
        while self.message()["method"] != "mining.notify":
            pass
        return self.job

    def share(self, ntime_ahead=0):
        self.counter += 1
        return [self.login, self.job[0], self.counter.to_bytes(self.extranonce2_size, "big").hex(),
                f"{int(self.job[7], 16) + ntime_ahead:08x}", f"{0xabcdef00 + self.counter:08x}"]

    def header(self, share):
        _, previous, coinb1, coinb2, branches, version, bits, _, _ = self.job
        root = sha256d(bytes.fromhex(coinb1 + self.extranonce1 + share[2] + coinb2))
        for branch in branches:
            root = sha256d(root + bytes.fromhex(branch))
        if len(share) > 5:
            version = f"{int(version, 16) & ~self.mask | int(share[5], 16):08x}"
        words = [version, *(previous[i:i + 8] for i in range(0, 64, 8)), share[3], bits, share[4]]
        swapped = [bytes.fromhex(each)[::-1] for each in words]
        return b"".join(swapped[:9]) + root + b"".join(swapped[9:])

    def hashes(self, shares):
        headers = [self.header(share) for share in shares]
        if self.algo == "sha256d":
            hashes = map(sha256d, headers)
        elif self.algo == "scrypt":
            hashes = (hashlib.scrypt(h, salt=h, n=1024, r=1, p=1, dklen=32) for h in headers)
        else:
            hashes = (bytes.fromhex(line["hash"]) for line in
                      hash_lines({"algo": self.algo, "input": h.hex()} for h in headers))
        return [int.from_bytes(each, "little") for each in hashes]

    def expected(self, shares):
        target = 0xFFFF * 2**208 * MULTIPLIERS[self.algo] / self.difficulty
        return ["accepted" if each <= target else "low_difficulty" for each in self.hashes(shares)]

    def pick(self, is_block):
        bits = int(self.job[6], 16)
        target = (bits & 0xffffff) << 8 * ((bits >> 24) - 3)
        while (self.hashes([share := self.share()])[0] <= target) != is_block:
            pass
        return share

    def earn(self, count):
        """Shares that are no blocks, at a difficulty that any hash meets."""
        assert self.submit_all([self.pick(False) for _ in range(count)]) == ["accepted"] * count

    def find_block(self):
        """Returns its id."""
        self.winner = self.pick(True)
        header = self.header(self.winner)
        assert self.submit(self.winner) == "accepted"
        return sha256d(header)[::-1].hex()

    def submit_all(self, shares):
        self.send(b"".join(self.line("mining.submit", share) for share in shares))
        replies = [self.reply() for _ in shares]
        assert [r["id"] for r in replies] == list(range(self.last_id - len(shares) + 1,
                                                        self.last_id + 1))
        return [v1_verdict(reply) for reply in replies]

    def submit(self, share):
        return self.submit_all([share])[0]


def v1_verdict(reply):
    if reply["error"] is None:
        assert reply["result"] is True
        return "accepted"
    code, text, trace = reply["error"]
    assert reply["result"] is False and trace is None
    return V1_ERRORS[code, text.partition(":")[0]]
