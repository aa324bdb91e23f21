"""A server on loopback that stands in for a lab's own, for DataPipe and for JATOS."""

import io
import json
import threading
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pandas as pd

HANGS, REPLY_LOST = "hangs", "reply lost"
OURS, QUESTIONNAIRE = "our-component", "questionnaire"


@dataclass
class Hosts:
    """What the server holds. It serves the studies in `folder`.

    Attributes:
        uploads: The path or name, and the text, of each upload that was kept.
        failures: What becomes of each of the next uploads: a status, HANGS or REPLY_LOST.
        runs: The link's parameters in each run of JATOS.
        ended: The runs of JATOS that were ended.
        assets: The study that JATOS serves. Its `client` is the folder of the real jatos.js.
    """

    folder: Path
    address: str = ""
    uploads: list = field(default_factory=list)
    failures: list = field(default_factory=list)
    runs: dict = field(default_factory=dict)
    ended: list = field(default_factory=list)
    components: tuple = (OURS, QUESTIONNAIRE)
    assets: Path | None = None
    client: Path | None = None
    released: threading.Event = field(default_factory=threading.Event)

    def uploaded(self):
        """Return the table of the only upload."""
        [(_, text)] = self.uploads
        return pd.read_csv(io.StringIO(text))

    def kept(self, folder):
        """Store the uploads by name, as a server would."""
        folder.mkdir(exist_ok=True)
        for path, text in self.uploads:
            (folder / path.rpartition("name=")[2]).write_text(text, "utf-8")
        return folder


@contextmanager
def serving(hosts):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=hosts.folder)) as server:
        server.hosts, hosts.address = hosts, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield hosts
        finally:
            hosts.released.set()
            server.shutdown()


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        link, hosts = urlsplit(self.path), self.server.hosts
        match link.path.split("/")[1:]:
            case ["publix", _]:
                hosts.runs[run := str(uuid.UUID(int=len(hosts.runs) + 1))] = parse_qsl(link.query)
                ids = f"studyResultId={len(hosts.runs)}&studyResultUuid={run}&componentPos=1"
                cookie = f"JATOS_IDS_{len(hosts.runs)}={ids}&urlBasePath=/; Path=/"
                self.reply(303, Location=f"/publix/{run}/{OURS}/start", **{"Set-Cookie": cookie})
            case ["publix", run, "end"]:
                hosts.ended.append(run)
                self.reply(200, "The study has ended.")
            case ["publix", _, "questionnaire", "start"]:
                self.reply(200, "A questionnaire")
            case ["publix", run, _, "initData"]:
                self.reply(200, json.dumps(_init_data(hosts, run)))
            case ["publix", *_]:
                super().do_GET()
            case ["elsewhere"]:
                self.reply(200, "Another site")
            case _:
                super().do_GET()

    def translate_path(self, path):
        hosts = self.server.hosts
        match urlsplit(path).path.split("/")[1:]:
            case ["publix", _, _, "start"]:
                return str(hosts.assets / "index.html")
            case ["publix", _, _, "jatos.js" as name] | [*_, "jatos-publix", "javascripts", name]:
                return str(hosts.client / name) if hosts.client else ""
            case ["publix", _, _, *names]:
                return str(hosts.assets.joinpath(*names))
        return super().translate_path(path)

    def do_POST(self):
        hosts = self.server.hosts
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if self.path.startswith("/publix") and not self.path.endswith("resultData"):
            return self.reply(200)
        fate = hosts.failures.pop(0) if hosts.failures else 200
        if fate == HANGS:
            return hosts.released.wait()
        if fate not in (200, REPLY_LOST):
            return self.reply(fate, Location="/")
        answer = self.as_datapipe(body) if self.path == "/api/data/" else self.keep(self.path, body)
        self.reply(*((502, "") if fate == REPLY_LOST else answer))

    do_PUT = do_POST

    def keep(self, name, text):
        self.server.hosts.uploads.append((name, text))
        return 200, ""

    def as_datapipe(self, body):
        """A new experiment there wants a column trial_type, and takes each name once."""
        given = json.loads(body) if self.headers["Content-Type"] == "application/json" else {}
        if not all(given.get(name) for name in ("experimentID", "filename", "data")):
            return 400, '{"error": "MISSING_PARAMETER"}'
        if given["experimentID"] != "abc123":
            return 400, '{"error": "EXPERIMENT_NOT_FOUND"}'
        if "trial_type" not in given["data"].partition("\n")[0].split(","):
            return 400, '{"error": "INVALID_DATA"}'
        if given["filename"] in dict(self.server.hosts.uploads):
            return 400, '{"error": "OSF_FILE_EXISTS"}'
        self.keep(given["filename"], given["data"])
        return 201, '{"message": "Success"}'

    def reply(self, status, text="", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _init_data(hosts, run):
    components = [
        {"id": n, "uuid": name, "position": n, "active": True, "reloadable": True}
        for n, name in enumerate(hosts.components, 1)
    ]
    return {
        "componentList": components,
        "componentProperties": components[0],
        "studyProperties": {},
        "batchProperties": {},
        "studySessionData": "{}",
        "urlQueryParameters": dict(hosts.runs[run]),
    }
