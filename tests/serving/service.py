"""`nrgl serve` in a process of its own, on loopback."""

import json
import os
import subprocess
import sys
from http.client import HTTPConnection


class Server:
    """It logs to `folder`/log, and may be killed and started again."""

    def __init__(self, folder, *options, **environment):
        self.folder = folder
        self.command = [sys.executable, "-m", "nrgl_lightning", "serve", "--port=0", *map(str, options)]
        self.environment = os.environ | environment
        self.start()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, stderr=log, text=True
            )
        with self.process.stdout as output:
            line = output.readline()
        assert line.startswith("Serving on http://127.0.0.1:"), self.log
        self.url = line.split()[-1]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.kill()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def ask(self, method, path, body=None, **headers):
        """The status and the answer. A body that is not bytes is sent as JSON."""
        connection = HTTPConnection(self.url.removeprefix("http://"), timeout=60)
        try:
            connection.request(method, path, body if isinstance(body, bytes | None) else json.dumps(body), headers)
            response = connection.getresponse()
            is_json = response.getheader("Content-Type") == "application/json"
            return response.status, json.load(response) if is_json else response.read().decode()
        finally:
            connection.close()
