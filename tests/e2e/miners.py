"""Miners on real sockets."""
import json
import socket

from harness import hash_lines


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
        self.socket = socket.create_connection((host, port), timeout=60)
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
        self.next_nonce = 0
        if login is not None:
            self.welcome = self.call("login", {"login": login, "pass": "x", **params})["result"]
            self.session, self.job = self.welcome["id"], self.welcome["job"]

    def notified(self, message):
        assert message["method"] == "job"
        self.job = message["params"]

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
        hashes = hash_lines({"algo": self.job["algo"], "input": blob[:78] + nonce + blob[86:]}
                            for nonce in nonces)
        return [self.share(nonce, line["hash"]) for nonce, line in zip(nonces, hashes)]

    def mine(self, count):
        shares = []
        while len(shares) < count:
            shares += [s for s in self.attempts(max(count - len(shares), 4))
                       if word(s["result"]) <= target_of(self.job)]
        return shares[:count]

    def forge(self, count):
        """Claims that meet any target."""
        return [self.share(self.fresh_nonce(), "00" * 32) for _ in range(count)]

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
