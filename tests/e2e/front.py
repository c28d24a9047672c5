"""What stands around a node: certificates, PROXY headers, HAProxy and a Sentinel group."""
import socket
import ssl
import subprocess

from harness import Redis, free_port, wait_for


def make_certificate(directory, name):
    """Overwrites the last one, and returns a port's `tls`."""
    files = {"certificate": str(directory / "cert.pem"), "key": str(directory / "key.pem")}
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-subj", f"/CN={name}",
                    "-keyout", files["key"], "-out", files["certificate"]],
                   check=True, capture_output=True)
    return files


def proxy_header(client, version=1):
    family = socket.AF_INET6 if ":" in client else socket.AF_INET
    if version == 1:
        return f"PROXY TCP{6 if ':' in client else 4} {client} {client} 4000 3333\r\n".encode()
    body = 2 * socket.inet_pton(family, client) + (4000).to_bytes(2, "big") + bytes(2)
    transport = 0x21 if ":" in client else 0x11
    return b"\r\n\r\n\0\r\nQUIT\n\x21" + bytes([transport, 0, len(body)]) + body


def connect(port, header=b"", tls=None, name="pool", source="127.0.0.1"):
    """A socket for a miner to use in place of a port."""
    plain = socket.create_connection(("127.0.0.1", port), timeout=60, source_address=(source, 0))
    plain.sendall(header)
    if not tls:
        return plain
    context = ssl.create_default_context(cafile=tls["certificate"])
    return context.wrap_socket(plain, server_hostname=name, suppress_ragged_eofs=False)


def start_haproxy(directory, servers):
    """Returns the process and its port. Each server needs `http_port`."""
    port = free_port()
    lines = ["defaults", "mode tcp", "timeout connect 2s", "timeout client 5m", "timeout server 5m",
             "retries 3", "option redispatch 1", "listen stratum", f"bind 127.0.0.1:{port}",
             "balance roundrobin", "option httpchk GET /readyz"]
    lines += [f"server node{i} 127.0.0.1:{each.port} {'send-proxy-v2' if i else 'send-proxy'} "
              f"check port {each.http_port} inter 200ms rise 1 fall 5"
              for i, each in enumerate(servers)]
    (directory / "haproxy.cfg").write_text("\n".join(lines) + "\n")
    return subprocess.Popen(["haproxy", "-q", "-db", "-f", directory / "haproxy.cfg"]), port


class Sentinel(Redis):
    def __init__(self, directory, master):
        (directory / "sentinel.conf").write_text(
            f"sentinel monitor pool 127.0.0.1 {master.port} 2\n"
            "sentinel down-after-milliseconds pool 1000\nsentinel failover-timeout pool 3000\n")
        super().__init__(directory, [directory / "sentinel.conf", "--sentinel"])

    def fact(self, name):
        flat = self("sentinel", "master", "pool", keep_empty=True)
        return dict(zip(flat[::2], flat[1::2]))[name]


class SentinelGroup:
    def __init__(self, directory):
        def folder(name):
            (directory / name).mkdir()
            return directory / name

        self.master = Redis(folder("m"), ["--repl-diskless-sync-delay", "0"])
        self.replica = Redis(folder("r"), ["--replicaof", "127.0.0.1", str(self.master.port)])
        wait_for(lambda: "connected" in self.replica("role"))
        self.sentinels = [Sentinel(folder(f"s{i}"), self.master) for i in range(3)]
        wait_for(lambda: all((each.fact("num-other-sentinels"), each.fact("num-slaves")) ==
                             ("2", "1") for each in self.sentinels))
        places = [free_port(), *(each.port for each in self.sentinels)]  # the first is dead
        self.url = f"redis+sentinel://{','.join(f'127.0.0.1:{port}' for port in places)}/pool"

    def stop(self):
        for each in [*self.sentinels, self.master, self.replica]:
            each.stop()
