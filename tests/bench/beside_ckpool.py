#!/usr/bin/env python3
"""Runs Assay and a ckpool-lhr binary through the same sha256d work, and prints a line of JSON each.

For CPU time a server, with its Redis, gets the last core, and the load generator the others. ckpool
has a mock daemon on loopback and no donation, and it stores nothing.
"""
import argparse
import contextlib
import json
import os
import resource
import socket
import socketserver
import struct
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from rig import (cpu_seconds, free_port, fresh_server, load, load_into_redis, pin, resident_kb,
                 wait_for)

CORES = sorted(os.sched_getaffinity(0))
CASES = {"200 x 4 in flight": ["--miners", 200, "--in-flight", 4, "--shares", 1000000],
         "2000 a second": ["--miners", 200, "--rate", 2000, "--seconds", 15]}
CONNECTIONS = 10000
SO_TIMESTAMPNS = 35


class Daemon(socketserver.StreamRequestHandler):
    """Enough of bitcoind for templates with 12 branches."""
    height = 800000
    transactions = [dict.fromkeys(["txid", "hash"], os.urandom(32).hex()) | {"data": "00"}
                    for _ in range(2100)]

    def result(self, method):
        tip = f"{Daemon.height:064x}"
        return {"getbestblockhash": tip, "decoderawtransaction": {},
                "validateaddress": {"isvalid": True, "isscript": False, "iswitness": False},
                "getblocktemplate": {
                    "previousblockhash": tip, "height": Daemon.height + 1, "version": 0x20000000,
                    "curtime": int(time.time()), "bits": "17030000", "coinbasevalue": 312500000,
                    "target": f"{3 << 176:064x}", "coinbaseaux": {}, "rules": [],
                    "transactions": self.transactions}}.get(method)

    def handle(self):
        headers = dict(line.lower().partition(b":")[::2] for line in
                       iter(lambda: self.rfile.readline().strip(), b""))
        if b"content-length" in headers:
            method = json.loads(self.rfile.read(int(headers[b"content-length"])))["method"]
            body = json.dumps({"result": self.result(method), "error": None, "id": 0}) + "\n"
            head = f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n"
            self.wfile.write((head + body).encode())


@contextlib.contextmanager
def ckpool(binary, cores):
    with tempfile.TemporaryDirectory() as directory, \
            socketserver.ThreadingTCPServer(("127.0.0.1", 0), Daemon) as daemon:
        threading.Thread(target=daemon.serve_forever, daemon=True).start()
        port, config = free_port(), Path(directory, "ckpool.conf")
        config.write_text(json.dumps({
            "btcd": [{"url": f"127.0.0.1:{daemon.server_address[1]}", "auth": "u", "pass": "p"}],
            "serverurl": [f"127.0.0.1:{port}"], "zmqblock": f"ipc://{directory}/zmq", "donation": 0,
            "btcaddress": "1BitcoinEaterAddressDontSendf59kuE", "logdir": directory,
            "allow_low_diff": True, "maxclients": 2 * CONNECTIONS, "update_interval": 3600,
            **dict.fromkeys(["mindiff", "startdiff", "maxdiff", "highdiff"], 1e-10)}))
        process = subprocess.Popen([binary, "-c", config, "-s", f"{directory}/sockets", "-q"],
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            log = Path(directory, "ckpool.log")
            wait_for(lambda: log.exists() and "Network diff" in log.read_text())
            time.sleep(1)
            pin(process, cores)
            yield process, port
        finally:
            process.kill()
            process.wait()
            daemon.shutdown()


@contextlib.contextmanager
def assay(cores, **options):
    os.sched_setaffinity(0, cores)
    with fresh_server("sha256d", **options) as (server, redis):
        os.sched_setaffinity(0, CORES[:-1])
        yield server, redis


def compare_cpu(binary, case, options):
    with ckpool(binary, CORES[-1:]) as (process, port):
        before = cpu_seconds(process)
        theirs = load(port, "sha256d", *options)
        theirs_us = 1e6 * (cpu_seconds(process) - before) / theirs["sent"]
    with assay(CORES[-1:]) as (server, redis):
        ours = load_into_redis(server, redis, "sha256d", *options)
    return {"case": case, "ckpool_us": round(theirs_us, 2), "assay_us": ours["assay_us"],
            "redis_us": ours["redis_us"],
            "ratio": round((ours["assay_us"] + ours["redis_us"]) / theirs_us, 3),
            "ckpool_rate": round(theirs["rate"]), "assay_rate": round(ours["rate"]),
            "ckpool_p99_ms": theirs["p99_ms"], "assay_p99_ms": ours["p99_ms"]}


def read_until(connection, text):
    received = b""
    while text not in received:
        received += connection.recv(65536)


def drain(connection):
    with contextlib.suppress(BlockingIOError):
        connection.recv(1 << 20, socket.MSG_DONTWAIT)


def hold_connections(process, port, cause_block):
    """Memory for each, and the time from the first to the last notify, by the kernel's clock."""
    before = resident_kb(process)
    connections = [socket.create_connection(("127.0.0.1", port)) for _ in range(CONNECTIONS)]
    for request, answer in [('"mining.subscribe","params":["bench"]', b"mining.notify"),
                            ('"mining.authorize","params":["m%d.w%d","x"]', b'"result":true')]:
        for i, connection in enumerate(connections):
            line = request % divmod(i, 4) if "%" in request else request
            connection.sendall(b'{"id":1,"method":%s}\n' % line.encode())
        for connection in connections:
            read_until(connection, answer)
    time.sleep(1)
    each_kb, spreads = (resident_kb(process) - before) / CONNECTIONS, []
    for _ in range(3):
        cause_block(connections[0])
        time.sleep(1)
        for connection in connections:
            connection.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
            drain(connection)
        cause_block(connections[0])
        time.sleep(1)
        stamps = [struct.unpack("qq", c.recvmsg(65536, 64)[1][0][2]) for c in connections]
        times = [seconds * 1e3 + nanoseconds / 1e6 for seconds, nanoseconds in stamps]
        spreads.append(max(times) - min(times))
    for connection in connections:
        connection.close()
    return {"kb_each": round(each_kb, 2), "notify_ms": round(sorted(spreads)[1], 1)}


def await_block(connection):
    drain(connection)
    connection.recv(1, socket.MSG_PEEK)


def compare_connections(binary, cores):
    def add_block(connection):
        drain(connection)
        Daemon.height += 1
        connection.recv(1, socket.MSG_PEEK)

    with ckpool(binary, cores) as (process, port):
        theirs = hold_connections(process, port, add_block)
    with assay(cores, block_seconds=3) as (server, _):
        ours = hold_connections(server.process, server.port, await_block)
    return {"case": f"{CONNECTIONS} connections", "cores": len(cores), "ckpool": theirs,
            "assay": ours}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ckpool")
    binary = parser.parse_args().ckpool
    resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    os.sched_setaffinity(0, CORES[:-1])
    for case, options in CASES.items():
        print(json.dumps(compare_cpu(binary, case, options)), flush=True)
    for cores in CORES[-1:], CORES:
        print(json.dumps(compare_connections(binary, cores)), flush=True)


if __name__ == "__main__":
    main()
