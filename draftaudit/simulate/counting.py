"""From a chunk to its tally. The tokens are counted on the device that they were generated on."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from draftaudit.errors import AuditError
from draftaudit.simulate.batch import trial_seeds
from draftaudit.simulate.chunks import Chunk
from draftaudit.simulate.loaded_case import LoadedCase
from draftaudit.simulate.loop import RoundLoop
from draftaudit.simulate.scoring import Scorer
from draftaudit.simulate.tally import UNIT, Tally, TallyLayout
from draftaudit.toy.target import Target, rows_of
from draftaudit.verifiers.protocol import WholeEngine


def count_chunk(loaded: LoadedCase, chunk: Chunk) -> Tally:
    if loaded.whole:
        tally, tokens = _ask(loaded.whole, loaded, chunk)
    elif chunk.scored:
        loop = RoundLoop(loaded, chunk)
        scorer = Scorer(loop)
        tally, tokens = loop.play(scorer.step)
        if not tally.cut_short:
            tally = replace(tally, scored_rounds=tally.rounds, tables=scorer.tables)
    else:
        tally, tokens = RoundLoop(loaded, chunk).play()
    return tally.including(count_tokens(tokens, loaded.target, loaded.layout))


def count_tokens(tokens: Tensor, target: Target, layout: TallyLayout) -> dict[str, np.ndarray]:
    """The tables of a `Tally` for `tokens` [trials, length]."""
    strata, classes, device = layout.strata, layout.classes, tokens.device
    _, contexts, symbols = target.probabilities.shape
    stratum = torch.arange(len(tokens), device=device) % strata
    class_of = torch.tensor(layout.class_of, device=device)

    def histogram(cells: Tensor, size: int) -> Tensor:
        """[strata, size] from cells [..., trials]."""
        cells = cells if strata == 1 else cells + stratum * size
        return torch.bincount(cells.flatten(), minlength=strata * size).view(strata, size)

    context, sequence = torch.full_like(stratum, target.first), torch.zeros_like(stratum)
    positions, transitions = [], []
    for position, column in enumerate(map(Tensor.contiguous, tokens.unbind(1))):
        symbol = target.symbols(column)
        pooled = rows_of(class_of, symbol) if layout.pooled else symbol
        positions.append(histogram(pooled, classes))
        transitions.append(torch.add(symbol, context, alpha=symbols))
        context = target.follow(context, column)
        if position < layout.prefix:
            sequence = torch.add(pooled, sequence, alpha=classes)

    pairs = sequence[: len(sequence) - len(sequence) % (2 * strata)].view(-1, 2, strata)
    twins = (pairs[:, 0] == pairs[:, 1]).sum(0)
    tables = {
        "sequences": histogram(sequence, classes**layout.prefix),
        "positions": torch.stack(positions, 1),
        "transitions": histogram(torch.stack(transitions), contexts * symbols).view(-1, contexts, symbols),
        "twins": torch.stack([torch.full_like(twins, len(pairs)), twins], 1),
    }
    return {name: table.cpu().numpy() for name, table in tables.items()}


def _ask(engine: WholeEngine, loaded: LoadedCase, chunk: Chunk) -> tuple[Tally, Tensor]:
    """Have an engine that runs its own rounds generate the chunk."""
    case, noise = loaded.case, torch.Generator().manual_seed(chunk.seed)
    seeds = trial_seeds(case, chunk.first + torch.arange(chunk.trials), noise)
    tokens, drafted, accepted, rounds = engine.generate(case, seeds.tolist())
    if (
        tokens.shape != (chunk.trials, case.length)
        or tokens.min() < 0
        or tokens.max() >= case.vocabulary_size
    ):
        raise AuditError(f"The engine didn't give {case.length} tokens of the toy for each trial.")
    # Its rounds can't be seen, but it can be required to have verified and accepted drafts.
    events = np.array([[drafted, accepted, 0, 0], [drafted, drafted, 0, 0], [0] * 4]) * UNIT
    return Tally(chunk.trials, rounds or 0, accepted, tables={"events": events}), tokens
