"""The process of the manager's own Scrapyd. It prints its port, and ends with its jobs when its input closes."""

from __future__ import annotations

import os
import signal
import sys
import threading
from typing import Any


def _end_with_the_manager() -> None:
    # However the manager ends, its side of the pipe closes.
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    threading.Thread(target=_end_with_the_manager, daemon=True).start()

    from scrapyd.app import application
    from scrapyd.config import Config
    from twisted.application.internet import TCPServer
    from twisted.application.service import IServiceCollection
    from twisted.internet import reactor

    config = Config()
    # The application needs a number; the listener below replaces its own.
    os.environ["SCRAPYD_HTTP_PORT"] = "1"
    config.cp.read_dict({"scrapyd": {"bind_address": "127.0.0.1", "unix_socket_path": ""}})
    loop: Any = reactor
    services: Any = IServiceCollection(application(config))
    for service in services:
        if isinstance(service, TCPServer):
            # The system picks the port, so no other program can take it first and be sent the password.
            port = loop.listenTCP(0, service.args[1], interface="127.0.0.1")
        else:
            service.startService()
    print(port.getHost().port, flush=True)
    loop.run()


if __name__ == "__main__":
    main()
