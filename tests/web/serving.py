"""A real `trainrec serve`, and a client that holds every reply to the served description."""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
import time
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from jsonschema import Draft202012Validator

from trainrec_state import Engine

COMMAND = [sys.executable, "-m", "streams"]
TOKEN = "a-token-för-the-tests"
READ_TOKEN, SEND_TOKEN = "a-token-that-only-reads", "a-token-that-only-sends"


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    value: Any


def api(*parts, **query):
    path = "/".join(quote(part, safe="") for part in parts)
    return f"/api/{path}" + (f"?{urlencode(query)}" if query else "")


def eventually(check):
    deadline = time.monotonic() + 60
    while not (found := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Server:
    def __init__(self, folder, events=(), **settings):
        self.state, self.out, self.log = folder / "state", folder / "out", folder / "log"
        if events:
            with Engine(self.state) as engine:
                engine.apply(events)
        self.token = settings.get("token")
        environment = {k: v for k, v in os.environ.items() if not k.startswith("TRAINREC_")}
        environment |= {f"TRAINREC_{name.upper()}": str(one) for name, one in settings.items()}
        options = ["--state", self.state, "--out", self.out, "--port", "0"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", *options],
                env=environment,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        announced = re.search(r"http://127.0.0.1:(\d+)", self.process.stdout.readline())
        assert announced, self.log.read_text()
        self.address, self.port = announced[0], int(announced[1])
        self.description = None
        self.description = self.get("/openapi.json")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        self.process.stdout.close()
        return self.process.wait(30)

    def ask(self, method, path, body=None, headers=None):
        sent = {"Authorization": f"Bearer {self.token}".encode()} if self.token else {}
        if body is not None:
            sent["Content-Type"] = "application/json"
            body = json.dumps(body).encode() if isinstance(body, dict | list) else body
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, sent | (headers or {}))
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        is_json = response.headers.get_content_type() == "application/json"
        reply = Reply(response.status, response.headers, json.loads(text) if is_json else text)
        self._check(method, path, reply)
        return reply

    def get(self, path):
        reply = self.ask("GET", path)
        assert reply.status == 200, reply.value
        return reply.value

    def post(self, events):
        reply = self.ask("POST", "/api/events", events)
        assert reply.status == 200 and not reply.value["rejected"], reply.value

    def listed(self, learner):
        found = self.get(api("learners", learner, "next-trainings"))
        return [one["training_id"] for one in found["trainings"]]

    def messages(self, topic):
        lines = (self.out / f"{topic}.jsonl").read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines]

    def _check(self, method, path, reply):
        for template, methods in (self.description or {"paths": {}})["paths"].items():
            pattern = re.sub(r"{\w+}", "[^/]+", template)
            if re.fullmatch(pattern, path.partition("?")[0]) and method.lower() in methods:
                responses = methods[method.lower()]["responses"]
                described = responses.get(str(reply.status), responses["default"])
                if "content" not in described:
                    assert reply.value == ""
                    return
                schema = described["content"][reply.headers.get_content_type()]["schema"]
                components = {"components": self.description["components"]}
                Draft202012Validator(schema | components).validate(reply.value)
