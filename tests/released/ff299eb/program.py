"""Uses the names that the docs of ff299eb call stable. Run it from a copy of this folder."""

from draftaudit import AuditError, CaseResult, Finding, InputError, Report, read_report, run_case, run_suite
from draftaudit.cases.fields import Part
from draftaudit.drafters.context import Cache
from draftaudit.drafters.dspark import Calibration, DSpark, DSparkConfig, schedule
from draftaudit.drafters.flashmap import DraftVocabulary, FlashMap, NoiseBank
from draftaudit.drafters.layers import TargetWeights
from draftaudit.errors import Unsupported
from draftaudit.rounds import Drafts, Outcome, Proposal, Requests, Round, Window
from draftaudit.verifiers.base import VERSION_1, BaseAdapter
from draftaudit.verifiers.conformance import check_adapter
from draftaudit.verifiers.protocol import Generated, WholeEngine
from draftaudit.verifiers.shared import apply_sampling, left_alone, parameters_in_use
from draftaudit.verifiers.standins import Given, by_name
from draftaudit.verifiers.traits import Setup, Traits


class Mine(BaseAdapter):
    """An adapter that says what it leaves out in each of the three documented ways."""

    class Options(Part):
        pass

    markers = ("my_kernel.py",)
    supported_features = VERSION_1 & {"sampled_drafts", "temperature"}

    def __init__(self, source, options):
        super().__init__(source, options)
        self.function = source.require("my_kernel", "verify", "target_probs", "draft_tokens", "draft_probs")

    def start(self, setup: Setup):
        self.traits = Traits(
            keyed=False,
            applied_by=dict.fromkeys(parameters_in_use(setup), "draftaudit"),
            not_run=("the scheduler",),
            notes=("It runs on a CPU.",),
        )
        return self

    def verify(self, round: Round) -> Outcome:
        q = (round.draft_logits / round.requests.sampling.temperature[:, None, None]).softmax(-1)
        return Outcome(*self.function(apply_sampling(round).softmax(-1), round.draft_tokens, q))


if __name__ == "__main__":
    report = run_suite("plug-in.yaml", backend="native", workers=1, out="out")
    assert isinstance(report, Report) and report.exit_code == 0 and read_report("out") == report, report
    (case,) = report.cases
    assert isinstance(case, CaseResult) and isinstance(case.checks["law"], Finding)
    assert case.verifier.not_run == ("the scheduler",) and "It runs on a CPU." in case.verifier.notes
    assert case.verifier.applied_by == {"temperature": "draftaudit"}
    assert [left.name for left in report.left_out] == ["block"]
    assert (report.doubts, report.not_reached) == ((), ())
    assert callable(run_case) and issubclass(InputError, AuditError) and issubclass(Unsupported, AuditError)
