"""Times every operation, and with --pages every console page, against `trainrec serve`.

It serves a copy of the state on loopback, since some operations write. It needs Linux.
`benchmarks.commands --keep DIR` leaves a state, and the files that it was made from, for each size.
"""

import http.client
import json
import random
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote
from uuid import uuid4

import click
import numpy as np
from urllib3 import encode_multipart_formdata

from benchmarks.companies import copy_state, files_in
from benchmarks.markdown_tables import show
from trainrec_state.engine import Engine

Pick = Callable[[], str]
# Seconds by the clock, and CPU-seconds of the thread that serves.
Timing = tuple[float, float]
LARGE_POST = "Post 10,000 events"
COLUMNS = "requests", "first", "median", "p99", "cpu_median", "cpu_p99"
FIGURES: dict[str, dict[str, float]] = {}


class Client:
    """One connection, one request at a time."""

    def __init__(self, port: int, pid: int) -> None:
        self.port = port
        self.pid = pid
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def time(self, path: str, body: object = None, method: str | None = None) -> Timing:
        """A body is sent as JSON, unless it is a tuple of bytes and their type."""
        if isinstance(body, tuple):
            text, kind = body
        else:
            text, kind = None if body is None else json.dumps(body).encode(), "application/json"
        method = method or ("GET" if body is None else "POST")
        cpu, started = self.cpu_seconds(), time.perf_counter()
        self._connection.request(method, path, text, {"Content-Type": kind})
        response = self._connection.getresponse()
        self.reply = reply = response.read()
        elapsed = time.perf_counter() - started
        if response.status >= 300:
            raise click.ClickException(f"{method} {path}: {response.status} {reply!r}")
        time.sleep(0.0005)  # Linux adds up a thread's CPU time when it stops running.
        return elapsed, self.cpu_seconds() - cpu

    def cpu_seconds(self) -> float:
        return int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[0]) / 1e9


@contextmanager
def serving(state: Path) -> Iterator[Client]:
    command = [sys.executable, "-m", "streams", "serve", "--state", str(state), "--port", "0"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            port = re.search(r":(\d+)", process.stdout.readline())
            if port is None:
                raise click.ClickException("the service did not start")
            client = Client(int(port[1]), process.pid)
            report("Until it is ready", [(time.perf_counter() - started, client.cpu_seconds())])
            yield client
        finally:
            process.terminate()


def report(name: str, timings: list[Timing]) -> None:
    wall, cpu = 1000 * np.array(timings).T
    figures = [wall[0], *np.percentile(wall, [50, 99]), *np.percentile(cpu, [50, 99])]
    FIGURES[name] = dict(zip(COLUMNS, [len(wall), *np.round(figures, 1).tolist()], strict=True))
    click.echo(f"{name}: {FIGURES[name]['median']} ms", err=True)


def time_reads(client: Client, learner: Pick, training: Pick, project: Pick, requests: int) -> None:
    def of_learner(rest: Pick) -> Pick:
        return lambda: f"/api/learners/{escaped(learner())}/{rest()}"

    def search() -> str:
        text = random.choice([learner, training])()
        start = random.randrange(len(text))
        return f"/api/search?q={escaped(text[start : start + random.randint(1, 6)])}"

    paths: dict[str, Pick] = {
        "List": of_learner(lambda: "next-trainings"),
        "Path": of_learner(lambda: "path"),
        "Person": lambda: f"/api/learners/{escaped(learner())}",
        "History": of_learner(lambda: "history"),
        "Skills": of_learner(lambda: "skills"),
        "Skills over time": of_learner(lambda: "skills/history"),
        "What if": of_learner(lambda: f"what-if?project_id={escaped(project())}"),
        "Search": search,
        "Training": lambda: f"/api/trainings/{escaped(training())}",
        "Project": lambda: f"/api/projects/{escaped(project())}",
        "Project's skills": lambda: f"/api/projects/{escaped(project())}/skills",
        "Audience, the best 100": lambda: f"/api/trainings/{escaped(training())}/audience?k=100",
        "Reach": lambda: f"/api/reach?training_id={escaped(training())}",
    }
    listings = "learners", "trainings", "projects", "traits", "flows", "dead-letters"
    plain = "overview", "activity", "compliance/totals", "rules", "attention", "status", "access"
    fixed = [f"/api/{name}?limit=1000" for name in listings] + [f"/api/{name}" for name in plain]
    fixed += ["/api/compliance?order=due_at&limit=1000", "/api/sync", "/api/impact"]
    fixed += ["/api/impact/experiments", "/api/impact/responses", "/xapi/about", "/openapi.json"]
    fixed += ["/healthz", "/readyz", "/metrics"]
    paths |= {f"`{path}`": lambda path=path: path for path in fixed}
    for name, path in paths.items():
        timings, until = [], time.monotonic() + 5
        while len(timings) < requests // (1 if name == "List" else 10) and time.monotonic() < until:
            timings.append(client.time(path()))
        report(name, timings)


def time_writes(client: Client, learner: Pick, training: Pick, requests: int) -> None:
    def completion() -> dict[str, str]:
        event = {"type": "training.completed", "at": datetime.now(UTC).isoformat()}
        return event | {"learner_id": learner(), "training_id": training()}

    def statement() -> dict[str, object]:
        verb = {"id": "http://adlnet.gov/expapi/verbs/completed"}
        return {"actor": {"openid": learner()}, "verb": verb, "object": {"id": training()}}

    def lists_during(name: str, *request: object) -> None:
        with ThreadPoolExecutor() as pool:
            writing = pool.submit(Client(client.port, client.pid).time, *request)  # type: ignore[arg-type]
            waits: list[Timing] = []
            while not writing.done() or not waits:
                waits.append(client.time(f"/api/learners/{escaped(learner())}/next-trainings"))
                time.sleep(0.01)
        report(name, [writing.result()])
        report("List, meanwhile", waits)

    writes: dict[str, Callable[[str], Timing]] = {
        "Post an event": lambda _: client.time("/api/events", completion()),
        "Post a statement": lambda _: client.time("/xapi/statements", statement()),
        "Put a statement": lambda _: client.time(
            f"/xapi/statements?statementId={uuid4()}", statement(), "PUT"
        ),
        "List, recorded as shown": lambda own: client.time(f"{own}/next-trainings?shown=true"),
        "Dismiss": lambda own: client.time(f"{own}/dismissals", {"training_id": training()}),
        "Set a goal": lambda own: client.time(f"{own}/goal", {"role": "Developer"}, "PUT"),
    }
    for name, write in writes.items():
        report(name, [write(f"/api/learners/{escaped(learner())}") for _ in range(requests // 10)])
    undated = [completion() | {"at": f"day {number}"} for number in range(3)]
    client.time("/api/events", [completion(), *undated])
    client.time(letters := "/api/dead-letters")
    mended, dropped, *_ = (f"{letters}/{one['id']}" for one in json.loads(client.reply)["letters"])
    report("Resend a dead letter", [client.time(mended, {"payload": json.dumps(completion())})])
    report("Drop a dead letter", [client.time(dropped, method="DELETE")])
    report("Drop all dead letters", [client.time(letters, method="DELETE")])
    lists_during(LARGE_POST, "/api/events", [completion() for _ in range(10_000)])
    report("Erase", [client.time(f"/api/learners/{escaped(learner())}", method="DELETE")])
    posts = [client.time("/api/events", completion()) for _ in range(300)]
    report("Post an event, while the files are purged", posts)


def time_syncs(client: Client, files: list[Path]) -> None:
    """What the Import page sends, for the files that the state was made from."""
    tables = [("files", (one.name, one.read_bytes())) for one in files if one.suffix == ".csv"]
    form = encode_multipart_formdata(tables)
    for name, path in {
        "Import: compare": "/api/sync?dry_run=true&force=true",
        "Import: list every change": "/api/sync/changes",
        "Import: apply": "/api/sync?force=true",
    }.items():
        report(name, [client.time(path, form, "PUT")])


def time_pages(client: Client, pages: dict[str, Pick], learner: Pick) -> None:
    """From opening the address in a new tab until every part is drawn.

    Lists are asked for meanwhile, since they wait for the same thread as the stream does.
    """
    from playwright.sync_api import sync_playwright

    drawn = "() => document.querySelector('h1') && !document.querySelector('[aria-busy]')"
    waits: list[Timing] = []
    is_done = threading.Event()

    def ask_for_lists() -> None:
        other = Client(client.port, client.pid)
        while not is_done.wait(0.05):
            waits.append(other.time(f"/api/learners/{escaped(learner())}/next-trainings"))

    with sync_playwright() as playwright, ThreadPoolExecutor() as pool:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        asking = pool.submit(ask_for_lists)
        try:
            for name, pick in pages.items():
                timings = []
                for _ in range(5):
                    page = browser.new_page()
                    cpu, started = client.cpu_seconds(), time.perf_counter()
                    page.goto(f"http://127.0.0.1:{client.port}/#/{pick()}")
                    page.wait_for_function(drawn)
                    timings.append((time.perf_counter() - started, client.cpu_seconds() - cpu))
                    page.close()
                report(f"Page: {name}", timings)
        finally:
            is_done.set()
        asking.result()
    report("List, while pages are drawn", waits)


def page_addresses(learner: Pick, training: Pick, project: Pick) -> dict[str, Pick]:
    sections = ["learners", "projects", "trainings", "compliance", "rules", "impact", "import"]
    sections += ["attention"]
    return {
        "overview": lambda: "",
        **{name: lambda name=name: name for name in sections},
        "a person": lambda: f"learners/{escaped(learner())}",
        "a project": lambda: f"projects/{escaped(project())}",
        "a training": lambda: f"trainings/{escaped(training())}",
    }


def escaped(text: str) -> str:
    return quote(text, safe="")


@click.command()
@click.option("--state", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--requests", default=3000, type=click.IntRange(10), help="Of lists; others a tenth.")
@click.option("--pages", is_flag=True, help="Also time the console in Chromium.")
@click.option("--files", type=click.Path(exists=True, path_type=Path), help="Also sync these.")
@click.option("--json", "as_json", is_flag=True)
def main(state: Path, requests: int, pages: bool, files: Path | None, as_json: bool) -> None:
    random.seed(0)
    with TemporaryDirectory() as folder:
        copy = copy_state(state, Path(folder) / "state")
        with Engine(copy) as engine:
            # A state that was not served lately starts with its expiries, which are left out.
            now = datetime.now(UTC)
            arms = [{"method": "none", "share": 0.1}, {"method": "ranker", "share": 0.9}]
            experiment = {"type": "experiment.upserted", "experiment_id": "e", "arms": arms}
            start = now - timedelta(days=730)
            engine.apply([experiment | {"at": start, "starts_at": start}], now)
            learners = [one.id for _, one in islice(engine.state.learners.scan(), 200_000)]
            vocabulary = engine.state.vocabulary
        ids = learners, vocabulary.trainings.ids[1:], vocabulary.projects.ids[1:]
        learner, training, project = (lambda own=own: random.choice(own) for own in ids)
        with serving(copy) as client:
            if pages:  # First, so that the first of each is the service's first.
                time_pages(client, page_addresses(learner, training, project), learner)
            time_reads(client, learner, training, project, requests)
            if files:
                time_syncs(client, files_in(files))
            time_writes(client, learner, training, requests)
    if as_json:
        large_post = round(FIGURES[LARGE_POST]["first"] / 1000, 2)
        click.echo(json.dumps({"post_of_10000_seconds": large_post, "milliseconds": FIGURES}))
    else:
        header = ["Milliseconds", "Requests", "First", "Median", "p99", "CPU median", "CPU p99"]
        rows = ([name, *(f"{one:,}" for one in own.values())] for name, own in FIGURES.items())
        show([header, *rows])


if __name__ == "__main__":
    main()
