"""Runs a worker process, which does the jobs that it is sent, one at a time, while its parent lives."""

import gc
import os
import subprocess
import sys
from multiprocessing.connection import Connection

from draftaudit.errors import AuditError


def main() -> None:
    descriptor, backend, number = sys.argv[1:]
    # Our input ends when the parent does, however it dies. The watcher then kills our whole process group,
    # which reaches a stuck kernel, and any process that a verifier has started.
    subprocess.run(["/bin/sh", "-c", "exec 3<&0; (read _ <&3; kill -KILL 0) &"], check=True)
    with open(os.devnull) as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), sys.stdin.fileno())

    gc.disable()  # importing torch makes a great many objects and next to no garbage
    from draftaudit.execution import jobs
    from draftaudit.loop import booting

    gc.freeze()
    gc.set_threshold(10_000)  # nor does parsing an engine's source
    gc.enable()
    jobs.settle_in(backend, int(number))
    connection = Connection(int(descriptor))
    booting.listeners.append(connection.send)
    connection.send("ready")
    while True:
        function, arguments = connection.recv()
        try:
            connection.send((jobs.call(function, arguments), None, False))
        except AuditError as error:
            connection.send((None, error, backend == "cuda"))  # a fault on a GPU spoils its whole context
