"""A plug-in for vLLM that changes nothing."""

from vllm.v1.sample.rejection_sampler import RejectionSampler


class IdleRejectionSampler(RejectionSampler):
    pass
