import signal

import numpy as np
import pytest

from support.motion import simulate
from support.recordings import write_folder


@pytest.fixture(scope='session')
def events():
    return simulate(6)


@pytest.fixture
def folder(tmp_path, events):
    return write_folder(tmp_path / 'drive', events)


class CommandLine:
    """Runs `platform_motion` in this process."""

    def __init__(self, capsys, out):
        self._capsys = capsys
        self.out = out
        self.stderr = ''

    def _run(self, arguments):
        from platform_motion_py.offline import cli  # Here, so that this file loads without it.

        try:
            status = cli.main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        stdout, self.stderr = self._capsys.readouterr()
        return status, stdout

    def __call__(self, *arguments):
        """Return the standard output of a command that must succeed."""
        status, stdout = self._run(arguments)
        assert status == 0, self.stderr
        return stdout

    def replay(self, recording, *flags):
        self('replay', recording, '--latency', 0.2, '--out', self.out, *flags)
        return np.loadtxt(self.out, delimiter=',', skiprows=1, ndmin=2)

    def refusal(self, recording, *flags):
        """Return the one line with which `replay` must fail."""
        return self.failure('replay', recording, '--latency', 0.2, '--out', self.out, *flags)

    def failure(self, *arguments):
        """Return the one line with which a command must fail."""
        status, _ = self._run(arguments)
        assert status != 0
        assert self.stderr.count('\n') == 1
        return self.stderr


@pytest.fixture
def run(capsys, tmp_path):
    handler = signal.getsignal(signal.SIGTERM)
    yield CommandLine(capsys, tmp_path / 'out.csv')
    signal.signal(signal.SIGTERM, handler)
