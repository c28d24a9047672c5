"""Redis's protocol: a client that is quick and takes any bytes, and a relay that can interfere."""
import contextlib
import socket
import threading


class Refusal(str):
    """An error reply."""


def pack(command):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in command]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


def unpack(stream):
    line = stream.readline()
    if not line:
        raise ConnectionError
    kind, text = line[:1], line[1:-2].decode()
    if kind in b"+-":
        return Refusal(text) if kind == b"-" else text
    if kind == b":" or text == "-1":
        return int(text) if kind == b":" else None
    if kind == b"$":
        return stream.read(int(text) + 2)[:-2]
    return [unpack(stream) for _ in range(int(text))]


class Wire:
    def __init__(self, redis):
        self.socket = socket.create_connection(("127.0.0.1", redis.port), timeout=60)
        self.replies = self.socket.makefile("rb")

    def each(self, commands):
        self.socket.sendall(b"".join(map(pack, commands)))
        return [unpack(self.replies) for _ in commands]

    def __call__(self, *command):
        return self.each([command])[0]

    def snapshot(self):
        keys = self("keys", "*")
        return dict(zip(keys, self.each([("dump", key) for key in keys])))

    def restore(self, snapshot):
        self.each([["flushall"], *(("restore", key, 0, dump) for key, dump in snapshot.items())])


class Relay(threading.Thread):
    """Stands between nodes and Redis. Each call of the recording script first goes to `on_call`,
    which has the connection cut, and the call not passed on, by returning True."""

    def __init__(self, redis, on_call=lambda command: False):
        super().__init__(daemon=True)
        self.redis, self.on_call = redis, on_call
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self.listener.getsockname()[1]}/0"
        self.start()

    def run(self):
        while node := self.listener.accept()[0]:
            threading.Thread(target=self.serve, args=[node], daemon=True).start()

    def serve(self, node):
        with node, contextlib.suppress(OSError), socket.create_connection(
                ("127.0.0.1", self.redis.port)) as store, node.makefile("rb") as commands:
            threading.Thread(target=self.pass_replies, args=[store, node], daemon=True).start()
            try:
                while (command := unpack(commands))[0] != b"EVALSHA" or not self.on_call(command):
                    store.sendall(pack(command))
            finally:
                store.shutdown(socket.SHUT_RDWR)

    @staticmethod
    def pass_replies(store, node):
        with contextlib.suppress(OSError):
            while data := store.recv(1 << 16):
                node.sendall(data)
        with contextlib.suppress(OSError):
            node.shutdown(socket.SHUT_RDWR)
