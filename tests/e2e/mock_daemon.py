"""A bitcoind that can be made to misbehave, and a job maker."""
import base64
import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import vectors
from miners import sha256d

EVERY_OTHER_HASH = "207fffff"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        daemon = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method, status = request["method"], 200
        daemon.calls.append((method, request["params"]))
        while (fault := daemon.faults.get(method, daemon.faults.get("all"))) == "hang":
            time.sleep(0.02)
        if method == "getblockhash" and request["params"][0] >= len(daemon.chain):
            fault = fault or {"code": -8, "message": "Block height out of range"}
        if self.headers["Authorization"] != "Basic " + base64.b64encode(b"pool:s3c/ret").decode():
            status, body = 401, b""
        elif isinstance(fault, bytes):
            body = fault
        elif fault:
            status, body = 500, json.dumps({"result": None, "error": fault}).encode()
        else:
            body = json.dumps({"result": getattr(daemon, method)(*request["params"]),
                               "error": None}).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class MockBitcoind(ThreadingHTTPServer):
    """`chain` holds block ids by height. Names that start with "addr" are addresses."""

    def __init__(self, chain=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.chain = list(chain or [os.urandom(32).hex() for _ in range(20)])
        self.url = f"http://pool:s3c%2Fret@127.0.0.1:{self.server_port}"
        self.faults, self.calls, self.blocks, self.extra = {}, [], [], {}
        self.answer, self.adopts = None, True
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *arguments):
        """Assay hangs up on a call that takes too long."""

    def stop(self):
        self.faults.clear()
        self.shutdown()
        self.server_close()

    def grow(self, count=1):
        self.chain = self.chain + [os.urandom(32).hex() for _ in range(count)]

    def count(self, method):
        return sum(name == method for name, _ in self.calls)

    def validateaddress(self, address):
        return {"isvalid": address.startswith("addr"), "scriptPubKey": "51"}

    def getbestblockhash(self):
        return self.chain[-1]

    def getblockhash(self, height):
        return self.chain[height]

    def getblocktemplate(self, request):
        chain = self.chain
        return {"version": 4, "previousblockhash": chain[-1], "transactions": [],
                "coinbasevalue": 2**53 + 1, "curtime": int(time.time()), "bits": EVERY_OTHER_HASH,
                "height": len(chain), **self.extra}

    def submitblock(self, text):
        header = bytes.fromhex(text)[:80]
        self.blocks.append(sha256d(header)[::-1].hex())
        if self.adopts and not self.answer and header[4:36][::-1].hex() == self.chain[-1]:
            self.chain = self.chain + self.blocks[-1:]
        return self.answer


def add_cryptonote_job(redis, previous=1, version=1, difficulty=2**70, **more):
    """A real template, of height 1, with other values put in and more room."""
    vector = vectors("cryptonote-templates")[0]
    blob = bytearray.fromhex(vector["template_blob"][:-2] + "00" * 5)
    blob[0], blob[7] = version, previous
    blob[vector["reserved_offset"] - 36] += 4
    blob[vector["reserved_offset"] - 1] += 4
    return add_job(redis, blocktemplate_blob=blob.hex(), difficulty=difficulty,
                   reserved_offset=vector["reserved_offset"], **more)


def add_v1_job(redis, height, **more):
    return add_job(redis, **{
        "height": height, "prevhash": f"{height:064x}", "coinb1": "01" * 50, "coinb2": "02" * 30,
        "branches": "03" * 64, "version": "00000004", "nbits": EVERY_OTHER_HASH,
        "ntime": f"{int(time.time()):08x}", **more})


def add_job(redis, **fields):
    return redis("xadd", "assay:{main}:jobs", "*", *(x for pair in fields.items() for x in pair))[0]
