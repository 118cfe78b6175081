"""A PostgreSQL server of the tests' own, on loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

USER = "ann"
#: It has each character that means something in a URL. No output may show either end of it.
PASSWORD = f"Opening{secrets.token_hex(4)}@/#?&% :Closing"


def programs():
    """Return the folder of the server's programs: on the PATH, or where Debian puts them."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


@contextmanager
def server():
    """Yield the server's URL, without a database. It is stopped and removed afterwards."""
    # The server refuses to run as root.
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="skewless-postgres-") as folder:
        quietly = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        making = f"-D data -U {USER} --pwfile password --auth scram-sha-256 -N -E UTF8 --no-locale"
        subprocess.run([programs() / "initdb", *making.split()], check=True, **quietly)

        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        address = f"-h 127.0.0.1 -p {port}".split()
        settings = (
            "-D data -F --unix_socket_directories= --log_min_messages=panic --TimeZone=Asia/Tokyo"
        )
        # Unlike one that pg_ctl starts, a child also stops when the tests are interrupted.
        with subprocess.Popen(
            [programs() / "postgres", *address, *settings.split()], **quietly
        ) as child:
            try:
                while subprocess.call([programs() / "pg_isready", "-q", *address]):
                    assert child.poll() is None, "the server did not start"
                    time.sleep(0.1)
                yield f"postgresql://{USER}:{quote(PASSWORD, safe='')}@127.0.0.1:{port}"
            finally:
                child.send_signal(signal.SIGQUIT)
