"""Plays a block of recorded rows, and measures each row by its tokens and their logprobs."""

from typing import cast

import numpy as np
import torch

from draftaudit.cases.recorded import RecordedBlock, RecordedTarget
from draftaudit.checks.contract import breached
from draftaudit.checks.finding import Finding
from draftaudit.checks.rows.measures import MeasuredBlock, RowMeasure
from draftaudit.drivers.batch import Committed
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.drivers.variants import changed
from draftaudit.rounds import Requests
from draftaudit.toy.proposals import SampledTable
from draftaudit.toy.recorded import Doubt, doubt
from draftaudit.verifiers.protocol import ReportsLogprobs


def measure(loaded: LoadedCase, chunk: Chunk, rows: tuple[int, ...]) -> Finding:
    """Sample each of these recorded rows, and measure it.

    Trials start at different rows, so that a batch is mixed.

    A token follows its row in whatever round it came, as the rows don't depend on the tokens.
    """
    case, spec = loaded.case, cast(RecordedTarget, loaded.case.target)
    length, block = min(case.length, len(rows)), RecordedBlock(kind="recorded", path=spec.path, numbers=rows)
    loaded = loaded.with_case(changed(case, target=block, length=length))
    starts = torch.arange(0, len(rows), length, device=loaded.device).repeat(spec.samples)
    chunk = chunk._replace(trials=len(starts), batch=min(chunk.batch, len(starts)))
    # A greedy request's processed logprobs aren't the law of its token.
    loop, by_logprobs = RoundLoop(loaded, chunk), case.logprobs == "processed" and not case.greedy
    logprobs = torch.zeros(chunk.trials, length + case.window.max, device=loaded.device)

    def step(requests: Requests) -> Committed:
        committed = loop.step(
            requests._replace(context=(starts[requests.trial] + requests.generated) % len(rows))
        )
        if by_logprobs:  # what lies past a request's count is written over in its next round
            values = cast(ReportsLogprobs, loop.verifier).logprobs().values
            columns = requests.generated[:, None] + torch.arange(values.shape[1], device=values.device)
            logprobs[requests.trial[:, None], columns] = values.float()
        return committed

    tally, tokens = loop.play(step)
    if tally.breach:
        return breached(tally.breach)
    target, table, order = loaded.target, loop.proposal, loaded.engine.adapter.sampling_order
    q = table.q[0] if isinstance(table, SampledTable) and table.by_context else None
    drawn_at = starts[:, None] + torch.arange(length, device=loaded.device)
    measures = tuple(
        _measured(
            target.law.probabilities[0, row],
            None if q is None else q[row],
            doubt(target.chain.logits[row], case.mix[0], order),
            tokens[drawn_at == row].cpu().numpy(),
            logprobs[:, :length][drawn_at == row].double().cpu().numpy() if by_logprobs else None,
        )
        for row in range(len(rows))
    )
    return MeasuredBlock(status="pass", measures=measures, samples=spec.samples, by_logprobs=by_logprobs)


def _measured(
    p: np.ndarray, q: np.ndarray | None, tie: Doubt, tokens: np.ndarray, logprobs: np.ndarray | None
) -> RowMeasure:
    """Measure one row. `p` and `q` are [vocabulary], and `tokens` and `logprobs` are [samples]."""
    counted, sure = ~tie.tokens[tokens], p * ~tie.tokens
    ranked = np.argsort(-sure, kind="stable")[: np.count_nonzero(sure)]
    events = np.zeros((5, len(p)), dtype=bool)
    events[0] = p == 0
    events[1, ranked[:1]] = events[2, ranked[-1:]] = True
    events[3, ranked[sure[ranked].cumsum() > (sure.sum() + sure[ranked]) / 2]] = True
    events[4] = False if q is None else q > p
    reported = 0.0
    if logprobs is not None and counted.any():
        # The tokens come from the verifier's own p', so the mean of (1 - p / p')+ is the total variation.
        # That of (1 - p' / p)+ is no more than it, and finds extra tokens in p' though none was drawn.
        ratio = np.nan_to_num(p[tokens] * np.exp(-logprobs.clip(min=-700)))[counted]
        reported = max(np.mean((1 - ratio).clip(min=0)), np.mean(1 - 1 / ratio.clip(min=1)))
    return RowMeasure(
        samples=int(counted.sum()),
        counts=tuple(events[:, tokens[counted]].sum(1).tolist()),
        chances=tuple((events @ sure / (sure.sum() or 1)).clip(0, 1).tolist()),
        reported=float(reported),
        doubt=tie.mass,
    )
