"""nginx as a TLS proxy, on loopback."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.support.server import wait_until
from tests.support.tls import self_signed

_CONFIG = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path cgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate tls.pem; ssl_certificate_key tls.pem;
        {location}
    }}
}}"""


@contextmanager
def tls_proxy(folder, location):
    """Yields its address. `location` is the block that passes requests on."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    assert program, "this test needs nginx; `make test` installs it"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    self_signed(folder)
    (folder / "nginx.conf").write_text(_CONFIG.format(port=port, location=location))

    def is_listening():
        assert process.poll() is None
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(is_listening)
            yield f"https://127.0.0.1:{port}"
        finally:
            process.terminate()
