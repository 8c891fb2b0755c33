"""Measures how much faster FlashMap drafts with its noise bank than with its exact state.

    python benchmarks/bank.py [--device cuda]

Both paths draw their noise, take in each jump's logits and give the next jump's input. The transformer and
the target's head, which cost the same on both, aren't timed.
"""

import argparse
import platform
from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.benchmark import Timer

from draftaudit.drafters.flashmap import ExactState, FlashMapConfig, NoiseBank
from draftaudit.drafters.flashmap.state import State

BLOCK = 16
BANK_ROWS = 1024
# Vocabulary, the target's width, requests and jumps.
SHAPES = [
    (32_000, 1024, 1, 2),
    (32_000, 1024, 8, 2),
    (32_000, 4096, 1, 2),
    (32_000, 1024, 1, 4),
    (151_936, 1024, 1, 2),
]


def seconds(start: Callable[[], State], logits: Tensor) -> float:
    def inputs() -> None:
        state = start()
        state.embedded()
        for _ in state.grid[2:]:
            state = state.after(logits)
            state.embedded()

    timer = Timer("inputs()", globals={"inputs": inputs}, num_threads=torch.get_num_threads())
    return timer.blocked_autorange(min_run_time=2).median


def compare(vocabulary: int, width: int, requests: int, jumps: int, device: str) -> str:
    grid = FlashMapConfig().grid(jumps)
    embedding = torch.randn(vocabulary, width, device=device)
    logits = 4 * torch.randn(requests, BLOCK, vocabulary, device=device)
    bank = NoiseBank(embedding, grid, size=BANK_ROWS)
    exact = seconds(lambda: ExactState(torch.randn_like(logits), embedding, grid), logits)
    banked = seconds(lambda: bank.draw((requests, BLOCK)), logits)
    return (
        f"| {vocabulary:,} | {width} | {requests} | {jumps} | {exact * 1e3:.1f} | {banked * 1e3:.2f} "
        f"| {exact / banked:.0f}x | {bank.nbytes / 2**20:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    torch.manual_seed(0)
    hardware = f"{platform.machine()}, {torch.get_num_threads()} thread(s)"
    print(torch.cuda.get_device_name(device) if device.startswith("cuda") else hardware)
    print(f"float32, blocks of {BLOCK}, a bank of {BANK_ROWS} rows\n")
    print("| Vocabulary | Width | Requests | Jumps | Exact, ms | Bank, ms | Ratio | Bank, MiB |")
    print("|---" * 8 + "|")
    for shape in SHAPES:
        print(compare(*shape, device), flush=True)


if __name__ == "__main__":
    main()
