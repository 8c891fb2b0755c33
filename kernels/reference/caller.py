"""What an engine puts around its kernels: a draft sampler, and a cache that keeps q until it is verified."""

from itertools import groupby, pairwise

import torch
from torch import Tensor

from draftaudit.errors import Unsupported
from draftaudit.rounds import Drafts, DraftTree, Logprobs, Outcome, Requests, Round, TreeOutcome
from draftaudit.verifiers.shared import padded_logits, parameters_in_use
from draftaudit.verifiers.traits import Setup, Traits

from . import sampling
from .kernels import draft_kernel, verify_kernel
from .sampling import softmax, target_probabilities
from .trees import tree_kernel


class Caller:
    def __init__(self, setup: Setup, cache_logits: bool) -> None:
        """The cache holds float32 probabilities or, with `cache_logits`, raw logits in their own dtype."""
        if setup.siblings and setup.logprobs:
            raise Unsupported("the reference verifier gives logprobs only for a chain")
        self.setup = setup
        self.cache_logits = cache_logits
        applied_by = dict.fromkeys(parameters_in_use(setup), "sampling.target_probabilities")
        self.traits = Traits(keyed=setup.seeded, applied_by=applied_by)
        dtype = getattr(torch, setup.dtype) if cache_logits else torch.float32
        slots = setup.slots if setup.has_q else 0
        shape = (slots, setup.window, setup.vocabulary + setup.q_padding)
        self.cache = torch.ones(shape, dtype=dtype, device=setup.device)[..., : setup.vocabulary]
        self.occupants = torch.full((setup.slots,), -1, device=setup.device)
        self.seeds = torch.zeros_like(self.occupants)

    def draft(self, requests: Requests, logits: Tensor, step: int) -> Tensor:
        """Sample draft `step` [B] from raw logits [B, V], and keep its q."""
        requests = self._with_seeds(requests)
        q = softmax(logits[:, None], requests.sampling.temperature)[:, 0].contiguous()
        self.cache[requests.slot, step] = logits.to(self.cache.dtype) if self.cache_logits else q
        drafts = torch.empty_like(requests.seed)
        seeds, starts = requests.seed.contiguous(), requests.start.contiguous()
        draft_kernel[(len(drafts),)](drafts, q, seeds, starts, step, self.setup.vocabulary)
        return drafts

    def draft_tree(self, requests: Requests) -> Drafts:
        """Draft the tokens that follow the last one in the corpus, as siblings. Spare nodes hold id 0."""
        setup, last = self.setup, requests.last
        pairs = sorted({pair for text in setup.corpus for pair in pairwise(text)})
        table = last.new_zeros(setup.vocabulary, setup.window)
        for token, group in groupby(pairs, key=lambda pair: pair[0]):
            following = [after for _, after in group][: setup.window]
            table[token, : len(following)] = last.new_tensor(following)
        parents = last.new_tensor([-1] + [0] * setup.window).repeat(len(last), 1)
        return Drafts(table[last], None, tree=DraftTree(parents, torch.ones_like(parents, dtype=torch.bool)))

    def verify(self, round: Round) -> Outcome | TreeOutcome:
        round = round._replace(target_logits=padded_logits(round.target_logits, self.setup))
        setup, requests = self.setup, self._with_seeds(round.requests)
        if round.tree:
            return self._verify_tree(round._replace(requests=requests))
        drafts = round.draft_tokens.contiguous()
        p = target_probabilities(round.target_logits, requests, drafts).contiguous()
        q, slots = self._q(round) if setup.has_q else (p, requests.slot)
        tokens = torch.nn.functional.pad(drafts, (0, 1))
        counts = torch.empty_like(requests.seed)
        verify_kernel[(len(counts),)](
            tokens,
            counts,
            p,
            q,
            q.stride(0),
            q.stride(1),
            slots.contiguous(),
            drafts,
            round.window.rows.contiguous(),
            requests.seed.contiguous(),
            requests.start.contiguous(),
            setup.window,
            setup.vocabulary,
            BLOCK=setup.method == "block",
            ONE_HOT=not setup.has_q,
        )
        self.last = round, p, tokens
        return Outcome(tokens, counts)

    def _verify_tree(self, round: Round) -> TreeOutcome:
        requests, parents = round.requests, round.tree.parents
        p = sampling.tree_probabilities(round.target_logits, requests, round.draft_tokens, parents)
        q = softmax(round.draft_logits, requests.sampling.temperature) if self.setup.has_q else p
        answer = TreeOutcome(
            *(like.new_zeros(like.shape) for like in (parents, requests.seed, round.draft_tokens))
        )
        tree_kernel[(len(p),)](
            answer.tokens,
            answer.nodes,
            answer.counts,
            p,
            p.clone(),
            *(part.contiguous() for part in (q, round.draft_tokens, parents, round.window.depth)),
            *(part.contiguous() for part in (requests.seed, requests.start)),
            self.setup.window,
            self.setup.vocabulary,
            TARGET_ONLY=not self.setup.has_q,
            REPLACED=self.setup.siblings == "with-replacement",
        )
        return answer

    def logprobs(self) -> Logprobs:
        round, p, tokens = self.last
        if self.setup.logprobs == "raw":
            table = round.target_logits.float().log_softmax(-1)
        else:
            untempered = sampling.adjusted(
                round.target_logits, round.requests, round.draft_tokens
            ).log_softmax(-1)
            table = torch.where(
                (round.requests.sampling.temperature == 0)[:, None, None], untempered, p.log()
            )
        values = table.gather(-1, tokens.clamp(min=0)[..., None])
        listed = self._listed(table, round.requests.trial)
        return Logprobs(values[..., 0], (table > values).sum(-1) + 1, listed, table.gather(-1, listed))

    def _listed(self, table: Tensor, trial: Tensor) -> Tensor:
        """[B, K + 1, longest list]: the likeliest tokens, or those that a request chose."""
        tops = self.setup.top_logprobs
        listed = table.topk(max(len(top) if isinstance(top, tuple) else top or 0 for top in tops)).indices
        for turn, top in enumerate(tops):
            if isinstance(top, tuple):
                listed[trial % len(tops) == turn, :, : len(top)] = listed.new_tensor(top)
        return listed

    def _with_seeds(self, requests: Requests) -> Requests:
        """A request that has no seed gets one when it enters its slot."""
        if self.setup.seeded:
            return requests
        entered = requests.slot[self.occupants[requests.slot] != requests.trial]
        self.seeds[entered] = torch.randint(2**62, entered.shape, device=entered.device)
        self.occupants[requests.slot] = requests.trial
        return requests._replace(seed=self.seeds[requests.slot])

    def _q(self, round: Round) -> tuple[Tensor, Tensor]:
        """A table of probabilities [n, K, V], and each request's index in it."""
        slots, temperature = round.requests.slot, round.requests.sampling.temperature
        if not self.setup.engine_q:
            logits = round.draft_logits
            self.cache[slots] = logits if self.cache_logits else softmax(logits, temperature)
        if self.cache_logits:
            return softmax(self.cache[slots], temperature), torch.arange(len(slots), device=slots.device)
        return self.cache, slots
