"""A client for a server's HTTP interface."""
import http.client
import json
import re
from urllib.parse import quote

from harness import wait_for

TOKEN = "correct-horse-battery-staple"
HTTP = {"listen": "127.0.0.1:0", "admin_token": TOKEN}
HOSTILE_NAMES = ["<img src=x onerror=alert(1)>", "\"quoted\", 'too'", "a:b", "a%3Ab", "{main} *",
                 "/?#&\\", "=cmd|' /C calc'!A0", "@SUM(1)", " -2", "a;=1", "two\r\nlines\x1b[2J",
                 "\u202eéé矿工\x9b", "w" * 64]


def part(name):
    return quote(name, safe="")


class Web:
    def __init__(self, server):
        self.port = int(re.search(r"are at http://\S+:(\d+)/", server.log())[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def request(self, path, method="GET", token=None, body=None, headers=None):
        """Returns the response, with its `text`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        headers = {**(headers or {}), **({"Authorization": f"Bearer {token}"} if token else {})}
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def __call__(self, path, status=200, **options):
        response = self.request(path, **options)
        assert response.status == status, response.text
        return json.loads(response.text)

    def await_shares(self, count, pool="main"):
        def counted():
            totals = self(f"/api/pools/{pool}")
            return totals["accepted"] + totals["rejected"] >= count
        wait_for(counted)

    def pages(self, path):
        """Every item of a paged list. `path` has a query."""
        name, items, cursor = path.partition("?")[0].rpartition("/")[2], [], ""
        while True:
            page = self(path + cursor)
            items += page[name]
            if page["next"] is None:
                return items
            cursor = "&cursor=" + page["next"]

    def metrics(self):
        lines = self.request("/metrics").text.splitlines()
        return {name: float(value) for name, _, value in
                (line.rpartition(" ") for line in lines if not line.startswith("#"))}

    def health(self, part_name):
        return self("/api/node")["pools"][0]["health"][part_name]
