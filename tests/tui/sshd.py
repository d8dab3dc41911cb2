"""A real sshd on the loopback address, with keys and a config of its own."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.core.device.cables import until
from tests.tui.terminal import Terminal

_PASSED_ON = ("PYTHONPATH", "XDG_", "NUMBA_", "OMP_")


@contextmanager
def sshd(folder):
    """Gives `log_in(script, *arguments)`, which runs Python in the current folder over `ssh -t`."""
    server = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not (server and shutil.which("ssh")):
        pytest.skip("needs OpenSSH's server and client")
    if os.getuid() == 0:  # only root's sshd needs this, and its service has not been started
        Path("/run/sshd").mkdir(0o755, exist_ok=True)
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "server").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\n"
        f"AuthorizedKeysFile {folder}/user.pub\nAuthenticationMethods publickey\n"
        "StrictModes no\nUsePAM no\nPermitUserRC no\nDisableForwarding yes\n"
    )
    (folder / "client").write_text(
        f"Port {port}\nIdentityFile {folder}/user\nIdentitiesOnly yes\nIdentityAgent none\n"
        f"UserKnownHostsFile {folder}/known\nBatchMode yes\n"
    )

    def log_in(script, *arguments):
        # ssh passes TERM on, but not COLORTERM: hence 256 colours.
        passed = [f"{name}={it}" for name, it in os.environ.items() if name.startswith(_PASSED_ON)]
        words = ["env", "LANG=C.UTF-8", *passed, sys.executable, "-c", script, *arguments]
        remote = f"cd {shlex.quote(str(Path.cwd()))} && exec {shlex.join(words)}"
        return Terminal("-F", folder / "client", "-t", "127.0.0.1", remote, program="ssh")

    log = folder / "log"
    log.touch()
    with subprocess.Popen([server, "-D", "-f", folder / "server", "-E", log]) as process:
        try:
            until(lambda: "listening" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield log_in
        finally:
            process.terminate()
