"""Two shards of two replicas on a real broker, compared after each upheaval with one node."""

import http.client
import itertools
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from nodes import NOW, Broker, Node, free_address, plan, start, visits, wait_until

USERS = 600
ERASED = ["guest-5", "user-10", "user-11", "guest-305", "user-312"]
# The machine is small and busy. What is tested is that an answer comes, not when.
PATIENT = 'deadline = "5s"\n'
SERIAL = itertools.count()


def answers(node):
    """Scores, profiles and exports as of one fixed time. The profiles list every page of the load."""
    ids = [f"{kind}-{number}" for kind in ("user", "guest") for number in range(USERS)]
    scores = node.json("POST", "/score", [{"user_id": id, "at": NOW} for id in ids])
    some = ids[:20] + ids[USERS : USERS + 20] + [f"load-{number}" for number in range(20)]
    profiles = [node.call("GET", f"/users/{id}?at={NOW}") for id in some]
    members = sorted(node.call("GET", f"/segments/default:basket/users?at={NOW}")[1].splitlines())
    return scores, profiles, members


def assert_same(one, nodes):
    expected = answers(one)
    assert sum(answer["status"] == "ok" for answer in expected[0]) > USERS // 2 and len(expected[2]) > 20
    for node in nodes:
        wait_until(f"{node.folder.name} answers as one node does", lambda node=node: answers(node) == expected, 30)
    # Queries go to either replica, so each must also hold as much as the other.
    total, held = one.metric("kehai_store_events"), {}
    for node in nodes:
        held.setdefault(node.folder.name.split("-")[1], []).append(node)

    def holds_all():
        counts = [{node.metric("kehai_store_events") for node in shard} for shard in held.values()]
        return all(len(count) == 1 for count in counts) and sum(map(min, counts)) == total

    wait_until("every replica holds its share of the events", holds_all, 30)


class Load:
    """Writes to every node, and queries those in `up`. An event is never sent again once it is acknowledged."""

    def __init__(self, nodes):
        self.nodes, self.up, self.is_over = nodes, list(nodes), False
        self.acknowledged, self.refusals, self.queries = [], 0, 0

    def write(self):
        turns = itertools.cycle(self.nodes)
        while not self.is_over:
            numbers = [next(SERIAL) for _ in range(5)]
            events = [{"user_id": f"load-{n % 20}", "timestamp": NOW - 1000 - n, "url": f"/{n}"} for n in numbers]
            wait_until("a write is acknowledged", lambda events=events: self.send(next(turns), events))
            self.acknowledged += events

    def send(self, node, events):
        try:
            status, text = node.call("POST", "/events", events)
        except (OSError, http.client.HTTPException):
            return False
        assert status in (200, 503), text
        self.refusals += status == 503
        return status == 200

    def read(self):
        for turn, number in enumerate(itertools.cycle(range(15, 300, 5))):
            if self.is_over:
                return
            up = self.up
            answer = up[turn % len(up)].json("GET", f"/score?user_id=guest-{number}")
            assert answer["status"] == "ok", answer
            self.queries += 1
            time.sleep(0.002)

    def goes_on(self, writes=3):
        acknowledged, queries = len(self.acknowledged) + 5 * writes, self.queries + 40

        def has_progressed():
            for job in self.jobs:
                if job.done():
                    job.result()
            return len(self.acknowledged) >= acknowledged and self.queries >= queries

        wait_until("the load makes progress", has_progressed)

    @contextmanager
    def without(self, node):
        """As a load balancer would: the node gets no queries until it is ready again."""
        self.up = [other for other in self.nodes if other is not node]
        self.goes_on(writes=0)
        yield
        node.start()
        node.wait_until_ready()
        self.up = list(self.nodes)


@contextmanager
def under_load(one, nodes):
    load = Load(nodes)
    with ThreadPoolExecutor(3) as pool:
        load.jobs = [pool.submit(job) for job in (load.write, load.write, load.read)]
        try:
            load.goes_on()
            yield load
            load.goes_on()
        finally:
            load.is_over = True
    for job in load.jobs:
        job.result()
    print(f"   {len(load.acknowledged)} events acknowledged, {load.refusals} refusals, {load.queries} queries answered")
    one.push(load.acknowledged)
    assert_same(one, nodes)


def erase(nodes, ids):
    for node, id in itertools.product(nodes, ids):
        assert node.call("DELETE", f"/users/{id}")[0] == 204


def step(title, began=time.monotonic()):  # noqa: B008
    print(f"{time.monotonic() - began:3.0f} s: {title}", flush=True)


def scenario(stack, folder):
    broker = Broker(stack, folder / "broker", free_address())
    broker.start()
    broker.create_topic("kehai")
    one = Node(stack, folder / "one", free_address())
    nodes = plan(stack, folder / "two", 2, 2, broker.settings("kehai") + PATIENT)

    step("one node moves into a cluster, whose nodes copy the trainer's model")
    one.train()
    one.start()
    one.push(list(visits(range(USERS // 2))))
    erase([one], ERASED[:3])
    one.stop()
    nodes[0].command("cluster", "import", one.folder / "data")
    shutil.copytree(one.folder / "models", nodes[0].folder / "models")
    start([one, *nodes])
    assert_same(one, nodes)

    step("each node takes events and erasures; the old events come again and bring nobody back")
    events = list(visits(range(USERS)))
    one.push(events)
    for turn, node in enumerate(nodes):
        node.push(events[turn :: len(nodes)])
    erase([one, nodes[3]], ERASED[3:])
    assert_same(one, nodes)
    assert {nodes[1].json("GET", f"/score?user_id={id}")["status"] for id in ERASED} == {"unknown_user"}

    step("a node is killed under load")
    with under_load(one, nodes) as load, load.without(nodes[2]):
        nodes[2].kill()
        load.goes_on()

    step("the broker is killed under load, and comes back")
    with under_load(one, nodes) as load:
        broker.kill()
        wait_until("ingest answers 503", lambda: load.refusals)
        load.goes_on(writes=0)
        assert all(node.call("GET", "/readyz")[0] == 200 for node in nodes)
        broker.start()

    step("each node restarts in turn under load")
    with under_load(one, nodes) as load:
        for node in nodes:
            with load.without(node):
                node.stop()
                load.goes_on(writes=1)

    step("a node that lost its disk starts from a copy of its replica's snapshot")
    nodes[3].kill()
    shutil.rmtree(nodes[3].folder / "data")
    shutil.rmtree(nodes[3].folder / "models")
    shutil.copytree(nodes[2].folder / "data", nodes[3].folder / "data")
    start(nodes[3:])
    assert nodes[3].metric("kehai_snapshot_bytes") == nodes[2].metric("kehai_snapshot_bytes") > 0
    assert_same(one, nodes)

    step("two shards become three, while the old nodes serve")
    three = plan(stack, folder / "three", 3, 1, broker.settings("kehai") + PATIENT)
    shutil.copytree(one.folder / "models", three[0].folder / "models")
    with under_load(one, nodes):
        for node in three:
            node.command("cluster", "reshard", nodes[0].folder / "data", nodes[2].folder / "data")
        start(three)
    for node in nodes:
        node.stop()
    assert_same(one, three)
    step("done")


with tempfile.TemporaryDirectory() as scratch, ExitStack() as processes:
    try:
        scenario(processes, Path(scratch))
    except BaseException:
        for output in sorted(Path(scratch).rglob("output")):
            print(f"== {output.parent}", *output.read_text().splitlines()[-12:], sep="\n", file=sys.stderr)
        raise
