import os
import subprocess
import sys

import pytest

from LungNoduleSegLib import InputError
from Testing.data import ROOT
from Training.workers import worker_pool

WAITING_PARENT = """
import os
from Training.workers import worker_pool
with worker_pool(1, os.getpid) as pool:
    print(pool.submit(os.getpid).result(), flush=True)
    input()
"""


def test_a_worker_that_dies_is_reported_with_what_to_do():
    with pytest.raises(InputError, match="fewer --workers"), worker_pool(1, os.getpid) as pool:
        pool.submit(os._exit, 1).result()


def test_workers_end_with_a_killed_parent():
    command = [sys.executable, "-c", WAITING_PARENT]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        parent.communicate(timeout=120)  # The pipe closes only when the worker has ended too.
