"""`python timing.py LOG COMMAND...` prints the command's seconds, CPU seconds and peak megabytes.

It is a process of its own because a child's peak starts from its parent's, which must therefore be small.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    log, *command = sys.argv[1:]
    with Path(log).open("w") as file:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=file, stderr=file)
        _, status, usage = os.wait4(child.pid, 0)
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
    sys.exit(bool(status))
