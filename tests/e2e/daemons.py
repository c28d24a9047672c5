"""Debian's monerod and litecoind, offline on loopback."""
import base64
import json
import os
import socket
import subprocess
import urllib.request

from harness import free_port, wait_for

# Throw-away wallets whose keys are public.
KEYS = "9QVfjxSrHyi6dztd5Hb3FPXsxjDnJgf9SF15ZXJs9144XA7cPipRvaN8hJc1RMk28j4VGfrUnijtxV"
TESTNET_ADDRESS = f"9xYXsQQFVAd{KEYS}hqjGGL"
MAINNET_ADDRESS = f"46zzP9jzCoX{KEYS}fdwptN"


class Daemon:
    headers = {}

    def start(self):
        self.process = subprocess.Popen(list(map(str, self.command)), stdout=subprocess.DEVNULL,
                                        env={**os.environ, "HOME": str(self.directory), **self.env})
        wait_for(self.answers, 120)

    def answers(self):
        assert self.process.poll() is None, "the daemon has exited"
        try:
            return self.height() >= 0
        except (OSError, KeyError):
            return False

    def stop(self):
        self.process.kill()
        self.process.wait()

    def call(self, method, params):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        request = urllib.request.Request(self.endpoint, body.encode(), self.headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=120) as reply:
            return json.load(reply)["result"]


class Monerod(Daemon):
    def __init__(self, directory, network, difficulty, password=None, env=None):
        self.directory, self.password, self.env = directory, password, env or {}
        self.address = TESTNET_ADDRESS if network == "testnet" else MAINNET_ADDRESS
        port, self.zmq = free_port(), f"tcp://127.0.0.1:{free_port()}"
        self.endpoint = f"http://127.0.0.1:{port}/json_rpc"
        self.url = f"http://{f'pool:{password}@' if password else ''}127.0.0.1:{port}"
        self.command = [
            "monerod", f"--{network}", "--fixed-difficulty", difficulty, "--offline", "--no-igd",
            "--check-updates", "disabled", "--disable-dns-checkpoints", "--non-interactive",
            "--p2p-bind-ip", "127.0.0.1", "--p2p-bind-port", free_port(), "--rpc-ssl", "disabled",
            "--rpc-bind-ip", "127.0.0.1", "--rpc-bind-port", port, "--zmq-pub", self.zmq,
            "--zmq-rpc-bind-ip", "127.0.0.1", "--zmq-rpc-bind-port", free_port(),
            "--data-dir", directory, *(["--rpc-login", f"pool:{password}"] if password else [])]
        self.start()

    def call(self, method, params):
        if not self.password:
            return super().call(method, params)
        # monerod ties a digest's nonce to the connection, which urllib does not keep.
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        done = subprocess.run(["curl", "-s", "--noproxy", "*", "--digest", "-u",
                               f"pool:{self.password}", "-d", body, self.endpoint],
                              capture_output=True, timeout=120)
        return json.loads(done.stdout or "{}")["result"]

    def tip(self):
        return self.call("get_last_block_header", {})["block_header"]

    def height(self):
        return self.tip()["height"]

    def id_at(self, height):
        return self.call("get_block_header_by_height", {"height": height})["block_header"]["hash"]

    def grow(self, count):
        self.call("generateblocks", {"wallet_address": self.address, "amount_of_blocks": count})


class Litecoind(Daemon):
    """With a wallet that has coins to spend, and past the height at which BIP 34 starts."""

    def __init__(self, directory, mweb=False):
        self.directory, self.env, self.cookie = directory, {}, directory / "regtest/.cookie"
        self.url = self.endpoint = f"http://127.0.0.1:{(port := free_port())}"
        self.command = [
            "litecoind", "-regtest", f"-datadir={directory}", "-connect=0", "-listen=0",
            "-dnsseed=0", "-server", "-rpcbind=127.0.0.1", "-rpcallowip=127.0.0.1",
            f"-rpcport={port}", "-fallbackfee=0.001", "-peertimeout=999999", "-keypool=1",
            *([] if mweb else ["-vbparams=mweb:-2:0"])]
        self.start()
        # It gives no template without a peer, but one that never speaks will do.
        self.peer = socket.create_server(("127.0.0.1", 0))
        self("addnode", f"127.0.0.1:{self.peer.getsockname()[1]}", "onetry")
        self("createwallet", "test")
        self.address = self("getnewaddress")
        self("generatetoaddress", 8, self.address)
        self.grow(423)
        if mweb:
            self("sendtoaddress", self("getnewaddress", "", "mweb"), 1)
        self.grow(80)

    @property
    def headers(self):
        return {"Authorization": "Basic " + base64.b64encode(self.cookie.read_bytes()).decode()}

    def __call__(self, method, *params):
        return self.call(method, params)

    def height(self):
        return self("getblockcount")

    def id_at(self, height):
        return self("getblockhash", height)

    def grow(self, count):
        return self("generatetodescriptor", count, "raw(51)")

    def stop(self):
        super().stop()
        self.peer.close()
