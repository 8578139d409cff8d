"""Each official library sends one visit to a real kehai, through a proxy that forces retries."""

import http.client
import json
import os
import subprocess
import tempfile
import threading
import unittest
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from rudderstack.analytics.client import Client as RudderClient
from segment.analytics.client import Client as SegmentClient

CONFIG = '[auth]\ningest = ["write-key-for-tests"]\nadmin = ["admin-key-for-tests"]\n'
PYTHON_NAMES = {"userId": "user_id", "anonymousId": "anonymous_id", "previousId": "previous_id"}


def visit(name):
    """An earlier order, then two pages before logging in and one after, and a crawler's view."""
    user, guest, now = f"{name}-user", f"{name}-guest", datetime.now(UTC)

    def message(kind, minutes_ago, **fields):
        return {"type": kind, "timestamp": (now - timedelta(minutes=minutes_ago)).isoformat(), **fields}

    def page(minutes_ago, path, **fields):
        return message("page", minutes_ago, name="Page", properties={"url": f"https://shop.example{path}"}, **fields)

    return [
        message("track", 2 * 24 * 60, userId=user, event="Order Completed", properties={"order_id": "A1"}),
        message("track", 24 * 60, userId=user, event="Order Completed", properties={"order_id": "A1"}),
        page(20, "/?utm_source=mail", anonymousId=guest),
        page(15, "/bags/tote/red", anonymousId=guest),
        page(12, "/crawled", anonymousId=guest, context={"userAgent": "Googlebot/2.1"}),
        page(10, "/cart", userId=user),
        {"type": "identify", "userId": user, "anonymousId": guest},
        {"type": "track", "userId": user, "event": "Product Added"},
        {"type": "alias", "userId": user, "previousId": f"{name}-phone"},
    ]


def send_with_python(library, host, key, messages):
    client = library(key, host=host)
    for message in messages:
        fields = {PYTHON_NAMES.get(name, name): value for name, value in message.items()}
        if "timestamp" in fields:
            fields["timestamp"] = datetime.fromisoformat(fields["timestamp"])
        getattr(client, fields.pop("type"))(**fields)
    client.shutdown()


def send_with_node(library, host, key, messages):
    script = Path(__file__).with_name("visit.cjs")
    subprocess.run(["node", script, library, host, key, json.dumps(messages)], check=True, timeout=120)


def call(port, method, path, body=None, headers=()):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request(method, path, body, dict(headers))
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


class LosesAnswers(BaseHTTPRequestHandler):
    """Passes everything on, but answers 503 whenever kehai took something new, as if its answer were lost."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, answer = call(self.server.kehai_port, "POST", self.path, body, self.headers.items())
        receipt = json.loads(answer)
        self.server.answers.append((status, receipt))
        self.send_response(503 if receipt.get("accepted") else status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


class Clients(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        Path(folder, "kehai.toml").write_text(CONFIG)
        command = [Path(os.environ["KEHAI"]).absolute(), "serve", "--listen", "127.0.0.1:0", "--config", "kehai.toml"]
        server = cls.enterClassContext(subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True))
        cls.addClassCleanup(server.terminate)
        cls.port = int(server.stdout.readline().rsplit(":", 1)[1])

    def check(self, name, send):
        proxy = self.enterContext(HTTPServer(("127.0.0.1", 0), LosesAnswers))
        proxy.kehai_port, proxy.answers = self.port, []
        threading.Thread(target=proxy.serve_forever).start()
        self.addCleanup(proxy.shutdown)
        send(f"http://127.0.0.1:{proxy.server_port}", "write-key-for-tests", visit(name))

        self.assertEqual({status for status, _ in proxy.answers}, {200})
        receipts = [receipt for _, receipt in proxy.answers]
        self.assertEqual({event["code"] for receipt in receipts for event in receipt["rejected"]}, {"crawler"})
        accepted, duplicates = (sum(receipt[count] for receipt in receipts) for count in ("accepted", "duplicates"))
        # Eight messages, of which the repeated order is not new, each arrive twice.
        self.assertEqual((accepted, duplicates), (7, 9))
        for known_as in ("user", "guest", "phone"):
            self.check_features(f"{name}-{known_as}")

    def check_features(self, user):
        status, answer = call(self.port, "GET", f"/users/{user}", headers={"Authorization": "Bearer admin-key-for-tests"})
        self.assertEqual(status, 200, answer)
        features = json.loads(answer)["profiles"][0]["features"]
        self.assertCountEqual(features["pages"], ["shop.example/", "shop.example/bags/tote/red", "shop.example/cart"])
        counts = {name: features[name] for name in ("page_views", "depth", "dwell_minutes", "conversions")}
        self.assertEqual(counts, {"page_views": 3, "depth": 3, "dwell_minutes": 10, "conversions": 1})
        self.assertAlmostEqual(features["days_since_conversion"], 2, places=2)

    def test_segment_python(self):
        self.check("segment-python", partial(send_with_python, SegmentClient))

    def test_rudderstack_python(self):
        self.check("rudderstack-python", partial(send_with_python, RudderClient))

    def test_segment_node(self):
        self.check("segment-node", partial(send_with_node, "segment"))

    def test_rudderstack_node(self):
        self.check("rudderstack-node", partial(send_with_node, "rudderstack"))


if __name__ == "__main__":
    unittest.main()
