"""A real proxy on loopback: Debian's tinyproxy."""

import shutil
import socket
import subprocess

from tests.support.server import wait_until

LOGIN = "ann:s3cret-word"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Tinyproxy:
    """It asks for LOGIN. Over plain HTTP, it gives its name to the site in the header X-Proxy."""

    def __init__(self, folder, name, *more_lines):
        program = shutil.which("tinyproxy")
        assert program, "these tests need tinyproxy on PATH; on Debian: apt install tinyproxy-bin"
        self.port = free_port()
        self.url = f"http://{LOGIN}@127.0.0.1:{self.port}"
        lines = [f"Port {self.port}", "Listen 127.0.0.1", f"BasicAuth {LOGIN.replace(':', ' ')}", *more_lines]
        configuration = folder / f"{name}.conf"
        configuration.write_text("\n".join([*lines, f'AddHeader "X-Proxy" "{name}"', "Timeout 60", ""]))
        self._process = subprocess.Popen([program, "-d", "-c", configuration], stdout=subprocess.DEVNULL)
        wait_until(self._is_listening)

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self._process.kill()
        self._process.wait()
