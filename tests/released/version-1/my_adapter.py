from draftaudit.errors import Unsupported
from draftaudit.rounds import Outcome
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.shared import apply_sampling, left_alone, parameters_in_use
from draftaudit.verifiers.traits import Traits


class MyEngine(BaseAdapter):
    markers = ("myengine/verify.py",)  # how `draftaudit check` recognises the engine
    verified = ("myengine==1.4.0",)

    def __init__(self, source, options):
        super().__init__(source, options)
        self.function = source.require("myengine.verify", "verify", "p", "q", "drafts")

    def start(self, setup):
        if setup.method != "standard" or setup.ragged or setup.dead_rows:
            raise Unsupported("myengine verifies a fixed window, token by token")
        if not setup.has_q or setup.engine_noise or any(kind.temperature == 0 for kind in setup.mix):
            raise Unsupported("myengine needs a q, and has no draft sampler and no greedy mode")
        return MyVerifier(self.function, setup)


class MyVerifier:
    def __init__(self, function, setup):
        self.function, self.setup = function, setup
        self.traits = Traits(
            keyed=False,
            applied_by=dict.fromkeys(parameters_in_use(setup), "draftaudit"),
            not_run=("myengine's sampler, which applies the sampling parameters",),
        )

    def verify(self, round):
        temperature = round.requests.sampling.temperature[:, None, None]
        inputs = {
            "p": apply_sampling(round).softmax(-1),
            "q": (round.draft_logits / temperature).softmax(-1),
            "drafts": round.draft_tokens.clone(),
        }
        with left_alone(self.setup, inputs):
            tokens = self.function(**inputs).long()
        return Outcome(tokens, (tokens != -1).sum(1))
