"""Measures a cluster on one machine, with simulated users. docs/benchmarks.md has the figures.

KEHAI=target/release/kehai TANSU=/path/to/tansu python3 benches/cluster/measure.py [USERS]
"""

import socket
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from nodes import KEY, Broker, Node, free_address, plan, start, visits, wait_until

SAMPLES = 300


def report(what: str, seconds: list[float]) -> None:
    seconds.sort()
    p50, p99 = (1000 * seconds[int(share * len(seconds))] for share in (0.5, 0.99))
    print(f"{what}: p50 {p50:.3f} ms, p99 {p99:.3f} ms (n = {len(seconds)})", flush=True)


def visibility(writer: Node, reader: Node) -> None:
    """From one node's 200 until another node's score knows the new user, asking every millisecond."""
    acknowledged, visible = [], []
    for number in range(SAMPLES):
        began = time.perf_counter()
        writer.push([{"user_id": f"fresh-{number}", "url": "/basket"}])
        acknowledged.append(time.perf_counter() - began)
        began = time.perf_counter()
        while reader.json("GET", f"/score?user_id=fresh-{number}")["status"] != "ok":
            time.sleep(0.001)
        visible.append(time.perf_counter() - began)
    report("request to acknowledgement", acknowledged)
    report("acknowledgement to visibility on another node", visible)


def score_times(node: Node, users: list[str]) -> list[float]:
    """One at a time on a bare socket, since http.client would cost more than the score."""
    host, port = node.address.split(":")
    seconds = []
    with socket.create_connection((host, int(port))) as connection:
        for user in users:
            request = f"GET /score?user_id={user} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEY}\r\n\r\n"
            began = time.perf_counter()
            connection.sendall(request.encode())
            reply = connection.recv(65536)
            seconds.append(time.perf_counter() - began)
            assert b'"status":"ok"' in reply, reply
    return seconds


def forwarding(node: Node, users: int) -> None:
    """The node's own export tells its users from the other shard's."""
    node.stop()
    own = {row.split(",")[0] for row in node.command("export").splitlines()}
    start([node])
    numbers = range(min(users, 10_000))
    plain = [f"user-{number}" for number in numbers if number % 5]
    report("score, own shard", score_times(node, [user for user in plain if user in own]))
    report("score, other shard", score_times(node, [user for user in plain if user not in own]))
    report("score, linked ids", score_times(node, [f"guest-{number}" for number in numbers[::5]]))


def memory(node: Node) -> tuple[float, float]:
    return node.metric("kehai_store_bytes"), node.metric("kehai_process_resident_memory_bytes")


def main(stack: ExitStack, users: int) -> None:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    broker = Broker(stack, folder / "broker", free_address())
    broker.start()
    for topic in ("latency", "memory"):
        broker.create_topic(topic)

    nodes = plan(stack, folder / "latency", 2, 2, broker.settings("latency"))
    nodes[0].train()
    start(nodes)
    visibility(nodes[0], nodes[1])
    for node in nodes:
        node.stop()

    whole = Node(stack, folder / "whole", free_address(), broker.settings("memory"))
    whole.start()
    whole.wait_until_ready()
    shards = plan(stack, folder / "memory", 2, 1, broker.settings("memory"))
    shards[0].train()
    start(shards)
    empty = memory(whole)[1]
    for first in range(0, users, 10_000):
        shards[first // 10_000 % 2].push(list(visits(range(first, min(first + 10_000, users)))))

    def events(nodes: list[Node]) -> float:
        return sum(node.metric("kehai_store_events") for node in nodes)

    everything = sum(event.get("event") != "link" for event in visits(range(users)))
    wait_until("all is applied", lambda: events([whole]) == events(shards) == everything, 600)
    print(f"{users} users, {everything} events; an empty node is {empty / 1e6:.0f} MB resident")
    for name, node in zip(("one shard", "shard 0 of 2", "shard 1 of 2"), [whole, *shards], strict=True):
        store, resident = memory(node)
        print(f"{name}: store {store / 1e6:.1f} MB, resident {resident / 1e6:.1f} MB", flush=True)
    whole.stop()
    forwarding(shards[0], users)


if __name__ == "__main__":
    with ExitStack() as processes:
        main(processes, int(sys.argv[1]) if sys.argv[1:] else 300_000)
