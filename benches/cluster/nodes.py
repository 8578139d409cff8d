"""A real broker and real kehai nodes on loopback, for the cluster's benchmark and its tests."""

import http.client
import json
import os
import random
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

KEHAI = os.environ.get("KEHAI", "target/release/kehai")
TANSU = os.environ.get("TANSU", "tansu")
PARTITIONS = 6
KEY = "admin-key-for-tests"
DAY = 86_400_000
NOW = int(time.time() * 1000)

Event = dict[str, Any]


def free_address() -> str:
    """Below the range that outgoing connections draw from, so that it stays free over a restart."""
    for port in PORTS:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return f"127.0.0.1:{port}"
    raise RuntimeError("no port is free")


PORTS = iter(range(20_000 + os.getpid() % 100 * 100, 32_000))


def wait_until(what: str, holds: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.05)


def visits(users: range) -> Iterator[Event]:
    """A simulated shop. Those who reach the basket often buy; one in five browsed under another id."""
    for number in users:
        draw, user = random.Random(number), f"user-{number}"
        at = NOW - draw.randrange(DAY // 24, 28 * DAY)
        guest = f"guest-{number}" if number % 5 == 0 else user
        pages = [f"/items/{draw.randrange(50)}" for _ in range(draw.randrange(1, 18))]
        pages += ["/basket"] * (draw.random() < 0.3)
        for step, page in enumerate(pages):
            yield {"user_id": guest, "timestamp": at + 40_000 * step, "url": page}
        if guest != user:
            yield {"user_id": user, "anonymous_id": guest, "timestamp": at + 800_000, "event": "link"}
        if draw.random() < (0.5 if pages[-1] == "/basket" else 0.02):
            bought = at + draw.randrange(900_000, 5 * DAY)
            if bought < NOW:
                yield {"user_id": user, "timestamp": bought, "event": "purchase"}


class Process:
    """Runs in a folder of its own, where its output goes to `output`."""

    def __init__(self, stack: ExitStack, folder: Path, address: str) -> None:
        folder.mkdir()
        self.folder, self.address = folder, address
        self.child: subprocess.Popen[bytes] | None = None
        stack.callback(self.kill)

    def spawn(self, *command: str) -> None:
        with open(self.folder / "output", "ab") as output:
            self.child = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=output)
        wait_until(f"{self.folder.name} listens", self.listens)

    def listens(self) -> bool:
        if self.child is None or self.child.poll() is not None:
            raise RuntimeError((self.folder / "output").read_text())
        host, port = self.address.split(":")
        with socket.socket() as probe:
            return probe.connect_ex((host, int(port))) == 0

    def kill(self, how: int = signal.SIGKILL) -> int | None:
        if self.child is None:
            return None
        self.child.send_signal(how)
        return self.child.wait(30)


class Broker(Process):
    def start(self) -> None:
        url = f"tcp://{self.address}"
        self.spawn(TANSU, "broker", "--listener-url", url, "--advertised-listener-url", url,
                   "--storage-engine", "sqlite://tansu.db")

    def create_topic(self, name: str) -> None:
        subprocess.run([TANSU, "topic", "create", name, "--broker", f"tcp://{self.address}",
                        "--partitions", str(PARTITIONS)], check=True, capture_output=True, timeout=60)

    def settings(self, topic: str) -> str:
        """Tansu holds every fetch for the whole wait, where Kafka answers as soon as it has a message."""
        place = f'brokers = "{self.address}"\ntopic = "{topic}"\npartitions = {PARTITIONS}'
        return f"[kafka]\n{place}\nclient.fetch.wait.max.ms = 25\n"


class Node(Process):
    def __init__(self, stack: ExitStack, folder: Path, address: str, settings: str = "") -> None:
        super().__init__(stack, folder, address)
        self.connections = threading.local()
        common = f'server.listen = "{address}"\nauth.admin = "{KEY}"\nmodels.retrain = false\n'
        common += 'sites.default.segments.basket.visited = "/basket"\n'
        (folder / "kehai.toml").write_text(common + settings)

    def start(self) -> None:
        self.connections = threading.local()
        self.spawn(os.path.abspath(KEHAI), "serve", "--config", "kehai.toml")

    def wait_until_ready(self) -> None:
        wait_until(f"{self.folder.name} is ready", lambda: self.call("GET", "/readyz")[0] == 200)

    def stop(self) -> None:
        assert self.kill(signal.SIGTERM) == 0, (self.folder / "output").read_text()

    def command(self, *words: str | Path, stdin: str = "") -> str:
        done = subprocess.run([os.path.abspath(KEHAI), *words, "--config", "kehai.toml"], check=False,
                              cwd=self.folder, input=stdin, text=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def train(self) -> None:
        self.command("train", "-", stdin="\n".join(map(json.dumps, visits(range(3000)))))

    def call(self, method: str, path: str, body: object = None) -> tuple[int, str]:
        """Each thread keeps one connection open."""
        if not hasattr(self.connections, "open"):
            self.connections.open = http.client.HTTPConnection(self.address, timeout=60)
        connection: http.client.HTTPConnection = self.connections.open
        try:
            content = None if body is None else json.dumps(body).encode()
            connection.request(method, path, content, {"Authorization": f"Bearer {KEY}"})
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        except (OSError, http.client.HTTPException):
            connection.close()
            raise

    def json(self, method: str, path: str, body: object = None) -> Any:
        status, text = self.call(method, path, body)
        assert status == 200, f"{self.folder.name} answered {path} with {status}: {text}"
        return json.loads(text)

    def push(self, events: list[Event]) -> None:
        for start in range(0, len(events), 2000):
            assert self.json("POST", "/events", events[start : start + 2000])["rejected"] == []

    def metric(self, name: str) -> float:
        lines = self.call("GET", "/metrics")[1].splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(name + " "))


def plan(stack: ExitStack, folder: Path, shards: int, replicas: int, settings: str) -> list[Node]:
    """Nodes that know each other, shard by shard, not yet started. The first is the trainer."""
    folder.mkdir()
    peers = [[free_address() for _ in range(replicas)] for _ in range(shards)]
    settings += f'peers = {json.dumps(peers)}\ntrainer = "{peers[0][0]}"\npeer_keys = "key-between-nodes"\n'
    return [
        Node(stack, folder / f"shard-{shard}-replica-{replica}", address, f'{settings}node = "{address}"\n')
        for shard, addresses in enumerate(peers)
        for replica, address in enumerate(addresses)
    ]


def start(nodes: list[Node]) -> None:
    """Returns once each is ready and has a model."""
    for node in nodes:
        node.start()
    for node in nodes:
        node.wait_until_ready()
    wait_until("each node has a model", lambda: all(node.json("GET", "/models")["models"] for node in nodes))
