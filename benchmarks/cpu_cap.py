"""Holds a process to a share of one core, by SIGSTOP and SIGCONT: cpu_cap.py PID SHARE (Linux)."""

import contextlib
import os
import signal
import sys
import time

POLL_S = 0.002
MAX_CREDIT_S = 0.004  # of CPU time that an idle process may save up


def cap(pid: int, share: float) -> None:
    """Stop the process whenever its threads together have used more than their share."""
    clock = (~pid << 3) | 2  # as clock_getcpuclockid computes it
    credit, wall, cpu = 0.0, time.monotonic(), time.clock_gettime(clock)
    while True:
        time.sleep(POLL_S)
        last_wall, last_cpu, wall, cpu = wall, cpu, time.monotonic(), time.clock_gettime(clock)
        credit = min(credit + share * (wall - last_wall) - (cpu - last_cpu), MAX_CREDIT_S)
        if credit < 0.0:
            os.kill(pid, signal.SIGSTOP)
            time.sleep(-credit / share)
            os.kill(pid, signal.SIGCONT)


if __name__ == '__main__':
    with contextlib.suppress(OSError):  # The process has ended.
        cap(int(sys.argv[1]), float(sys.argv[2]))
