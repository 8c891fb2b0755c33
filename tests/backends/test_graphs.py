"""The pretended GPU's CUDA graphs behave as real ones."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from draftaudit.backends.graphs import Graph


def test_a_graph_has_every_public_method_of_the_real_class():
    assert {name for name in dir(torch.cuda.CUDAGraph) if not name.startswith("_")} <= set(dir(Graph))


@pytest.mark.slow
def test_captures_and_replays_do_what_they_do_on_a_gpu():
    subprocess.run([sys.executable, Path(__file__).with_name("graph_programs.py"), "native"], check=True)
