"""The process of the manager's own Scrapyd. It prints its port, and ends with its jobs when its input closes."""

from __future__ import annotations

import os
import signal
import sys
from typing import Any

from wndl_scrapy.crawl.child import when_parent_ends


def main() -> None:
    when_parent_ends(lambda: os.killpg(0, signal.SIGKILL))

    from scrapyd.app import application
    from scrapyd.config import Config
    from twisted.application.internet import TCPServer
    from twisted.application.service import IServiceCollection
    from twisted.internet import reactor
    from twisted.logger import LogLevel, eventAsText, globalLogBeginner

    def log(event: dict[str, Any]) -> None:
        # What a job prints as it crashes is here and nowhere else.
        if event["log_level"] >= LogLevel.warn:
            print(eventAsText(event), file=sys.stderr, flush=True)

    observers: Any = [log]
    globalLogBeginner.beginLoggingTo(observers, redirectStandardIO=False)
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
