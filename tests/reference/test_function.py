"""The adapter for a user's own function."""

import shutil
import textwrap

import pytest

from draftaudit.cases.parts import VerifierSpec
from draftaudit.errors import SourceError
from draftaudit.storage import DATA
from draftaudit.verifiers.conformance import check_adapter
from draftaudit.verifiers.loading import load

EXAMPLES = DATA / "examples"
PLAIN = (EXAMPLES / "plain_python.py").read_text()
SUITE = """
    defaults:
      verifier: {{adapter: function, path: kernel.py, patches: [{patch}]}}
      target: {{rows: [[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]]}}
      proposal: {{kind: sampled, rows: [[0.1, 0.2, 0.7]]}}
      window: 2
      trials: 20000
      calls: 16
      optional: true
    cases: [{{name: only, {keys}}}]
"""
ENGINE_NOISE = "proposal: {kind: sampled, rows: [[0.1, 0.2, 0.7]], noise: engine}"


@pytest.fixture
def judged(audited, tmp_path):
    """Audits a file's text in one case, and returns its result, or its reason if it is left out."""

    def run(code, keys="", patch=""):
        (tmp_path / "kernel.py").write_text(code)
        report = audited(SUITE.format(patch=patch, keys=keys))
        return report.cases[0] if report.cases else report.left_out[0].reason

    return run


def wrapped(code):
    """`code`, after the plain example under the name `plain`."""
    return PLAIN.replace("def verify(", "def plain(") + textwrap.dedent(code)


@pytest.mark.slow
def test_the_triton_example_passes_with_its_keys_traced(judged):
    keys = "window: {kind: varying, max: 3, dead_rows: true}, temperature: [0.7, 0], top_k: 2"
    case = judged((EXAMPLES / "my_kernel.py").read_text(), keys)
    assert (case.verdict, case.checks["keys"].status) == ("pass", "pass")
    assert case.verifier.kernels == ("_verify_kernel",)


@pytest.mark.slow
def test_a_patch_on_the_triton_example_is_caught(judged):
    patch = "{file: kernel.py, find: '(position + i) * (V + 1) + V', replace: 'i * (V + 1) + V'}"
    case = judged((EXAMPLES / "my_kernel.py").read_text(), patch=patch)
    assert (case.checks["law"].status, case.checks["keys"].status) == ("fail", "fail")


@pytest.mark.parametrize("keys", ["", "proposal: {kind: fixed, next: [0]}"])
def test_the_python_example_passes(judged, keys):
    case = judged(PLAIN, keys)
    assert (case.verdict, case.checks["keys"].status) == ("pass", "skipped")


def test_a_patch_on_the_python_example_is_caught(judged):
    case = judged(PLAIN, patch="{file: kernel.py, find: '.clamp(min=0)', replace: '.abs()'}")
    assert case.checks["law"].status == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("example", ["my_kernel.py", "plain_python.py"])
def test_the_examples_pass_the_probes(judged, example):
    keys = "probes: all, target: {rows: [[0, 0.6, 0.4], [0, 0.3, 0.7], [0.5, 0.5, 0]]}"
    assert judged((EXAMPLES / example).read_text(), keys).checks["probes"].status == "pass"


def test_a_kernel_that_does_not_compile_is_named_by_its_own_path(judged):
    patch = "{file: kernel.py, find: 'accepted = 0', replace: 'accepted = nothing'}"
    assert "(kernel.py:" in judged((EXAMPLES / "my_kernel.py").read_text(), patch=patch).error


@pytest.mark.slow
@pytest.mark.parametrize("example", ["my_kernel.py", "plain_python.py"])
def test_the_examples_conform(example, tmp_path):
    path = shutil.copy(EXAMPLES / example, tmp_path)
    assert "plain, with q" in check_adapter({"adapter": "function", "path": path}, "native")


@pytest.mark.parametrize(("divisor", "verdict"), [("temperature[:, None, None]", "pass"), ("1", "fail")])
def test_a_function_that_takes_the_temperature_must_apply_it(judged, divisor, verdict):
    code = f"""
        def verify(target_logits, draft_tokens, draft_probs, temperature):
            return plain((target_logits / {divisor}).softmax(-1), draft_tokens, draft_probs)
    """
    case = judged(wrapped(code), "temperature: 0.5")
    assert (case.verdict, case.verifier.applied_by) == (verdict, {"temperature": "kernel.py:verify"})


@pytest.mark.parametrize(
    ("draft", "verdict"),
    [("torch.multinomial(draft_probs, 1)[:, 0]", "pass"), ("draft_probs.argmax(1)", "fail")],
)
def test_a_draft_sampler_is_audited(judged, draft, verdict):
    case = judged(f"{PLAIN}\ndef sample_draft(draft_probs):\n    return {draft}\n", ENGINE_NOISE)
    assert (case.verdict, case.checks["drafts"].status) == (verdict, verdict)


def test_a_function_may_keep_a_match(judged):
    code = """
        import torch
        def verify(target_probs, draft_tokens):
            tokens = torch.distributions.Categorical(target_probs).sample()
            return tokens, (tokens[:, :-1] == draft_tokens).cumprod(1).sum(1) + 1
        verify.rule = "match"
    """
    case = judged(textwrap.dedent(code))
    assert (case.verdict, case.checks["acceptance"].status) == ("pass", "pass")


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ("method: block", "takes no `method`"),
        ("window: {kind: varying, max: 3}", "takes no `depths`"),
        (ENGINE_NOISE, "has no draft sampler"),
    ],
)
def test_a_mode_that_the_signature_lacks_is_left_out(judged, keys, reason):
    assert reason in judged(PLAIN, keys)


def test_a_function_may_decline_a_method(judged):
    code = """
        def verify(target_probs, draft_tokens, draft_probs, method):
            if method != "standard":
                raise NotImplementedError(method)
            return plain(target_probs, draft_tokens, draft_probs)
    """
    assert judged(wrapped(code), "method: block") == "kernel.py:verify says: block"


@pytest.mark.parametrize("more", ["", ", method"])
def test_an_abstract_method_that_was_never_overridden_is_an_error(judged, more):
    code = f"def verify(target_probs, draft_tokens, draft_probs{more}):\n    raise NotImplementedError"
    assert judged(code).verdict == "error"


@pytest.mark.parametrize("calls", [1, 2, 3, 30])
def test_a_function_that_has_played_cannot_decline(judged, calls):
    code = f"""
        from draftaudit.errors import Unsupported
        CALLS = iter(range({calls}))
        def verify(target_probs, draft_tokens, draft_probs):
            if next(CALLS, None) is None:
                raise Unsupported("rare")
            return plain(target_probs, draft_tokens, draft_probs)
    """
    assert "gave up on the case" in judged(wrapped(code), "trials: 1e6").error


def test_an_op_that_torch_lacks_is_an_error_and_no_declined_mode(judged):
    code = "def verify(target_probs, draft_tokens, draft_probs):\n    -target_probs.to(torch.uint16)"
    assert "not implemented for" in judged(wrapped(code)).error


def test_code_for_a_gpu_takes_its_gpu_path(judged):
    code = """
        def verify(target_probs, draft_tokens, draft_probs):
            if not target_probs.is_cuda:
                return plain(target_probs, draft_tokens, draft_probs)
            with torch.cuda.device(target_probs.device), torch.cuda.nvtx.range("verify"):
                bias = torch.full((), 0.1, device="cuda").cuda().to("cuda:0")
                with torch.cuda.stream(stream := torch.cuda.Stream()):
                    bias += torch.zeros((), pin_memory=True).pin_memory().to("cuda", non_blocking=True)
                    bias.record_stream(stream)
                torch.cuda.current_stream().wait_stream(stream)
                torch.cuda.synchronize()
                return plain(target_probs + bias, draft_tokens, draft_probs)
    """
    assert judged(wrapped(code)).checks["law"].status == "fail"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("generator", "draw"),
    [
        ("torch.Generator().manual_seed", "torch.rand(p.shape, generator=OWN)"),
        ("numpy.random.default_rng", "torch.tensor(OWN.random(p.shape))"),
        ("numpy.random.seed", "torch.tensor(numpy.random.random(p.shape))"),
    ],
)
def test_a_generator_that_the_file_keeps_follows_the_seed_of_the_run(judged, generator, draw):
    code = f"import numpy\n{PLAIN.replace('torch.rand_like(p)', draw)}\nOWN = {generator}"
    first, again = judged(f"{code}(1)"), judged(f"{code}(2)")
    assert first.verdict == "pass" and first.marginals == again.marginals


def test_a_generator_that_never_advances_fails_even_in_large_batches(judged):
    draws = PLAIN.replace("torch.rand_like(p)", "torch.rand(p.shape, generator=(own := restarted()))")
    code = draws.replace("multinomial(residual, 1)", "multinomial(residual, 1, generator=own)")
    code += "OWN = torch.Generator()\nrestarted = lambda: torch.Generator().manual_seed(OWN.initial_seed())"
    assert judged(code, "length: 1").checks["contract"].code == "contract.stuck-generator"


def test_an_answer_that_is_right_only_for_the_poison_fails(judged):
    code = """
        def verify(target_probs, draft_tokens, draft_probs):
            tokens, counts = plain(target_probs, draft_tokens, draft_probs)
            return tokens, counts.minimum(torch.empty_like(counts).clamp(min=1))
    """
    case = judged(wrapped(code))
    assert (case.checks["law"].status, case.checks["contract"].code) == ("pass", "contract.unwritten-memory")


TRITON = (EXAMPLES / "my_kernel.py").read_text().replace("def verify(", "def fast(")
FALLBACK = """
def verify(target_probs, draft_tokens, draft_probs, depths, seeds, positions):
    try:
        return fast(target_probs, draft_tokens, draft_probs, depths, seeds, positions)
    except BaseException:
        return plain(target_probs, draft_tokens, draft_probs)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        ("tl.load(depths + request + 1)", "fail"),
        ("tl.inline_asm_elementwise('nop', '=r,r', [request], tl.int32, True, 1)", "error"),
    ],
)
def test_a_fallback_does_not_hide_what_went_wrong_in_the_kernel(judged, edit, verdict):
    code = wrapped(TRITON.replace("tl.load(depths + request)", edit) + FALLBACK)
    assert judged(code).verdict == verdict


@pytest.mark.slow
def test_each_autotune_configuration_is_a_case(audited, tmp_path):
    """The noise repeats in every tile, which is a bias once a row has two. A GPU would skip the tile of 4."""
    tuning = "@triton.autotune([triton.Config({'TILE': tile}) for tile in (4, 8, 2)], key=['V'])"
    code = (EXAMPLES / "my_kernel.py").read_text().replace(", TILE=1024", "")
    code = code.replace("@triton.jit\ndef _verify_kernel", f"{tuning}\n@triton.jit\ndef _verify_kernel")
    code = code.replace("tl.rand(seed, key + ids)", "tl.rand(seed, key + tl.arange(0, TILE))")
    code = code.replace(
        "    request = tl.program_id", "    tl.static_assert(TILE != 4)\n    request = tl.program_id"
    )
    (tmp_path / "kernel.py").write_text(code)
    verdicts = {case.name: case.verdict for case in audited(SUITE.format(patch="", keys="")).cases}
    assert verdicts == {"only": "pass", "only-autotune-2": "pass", "only-autotune-3": "fail"}


def test_a_function_whose_keys_cannot_be_traced_may_say_so(judged):
    code = """
        def verify(target_probs, draft_tokens, draft_probs, seeds):
            return plain(target_probs, draft_tokens, draft_probs)
        verify.keyed = False
    """
    case = judged(wrapped(code))
    assert (case.verdict, case.checks["keys"].status) == ("pass", "skipped")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("return None", "contract.shape"),
        ("return draft_tokens", "contract.shape"),
        ("return target_probs[..., 0]", "contract.shape"),
        ("return plain(target_probs, draft_tokens, draft_probs.add_(1e-7))", "contract.changed-input"),
    ],
)
def test_a_breach_of_the_contract(judged, body, code):
    case = judged(wrapped(f"def verify(target_probs, draft_tokens, draft_probs):\n    {body}\n"))
    assert (case.checks["contract"].status, case.checks["contract"].code) == ("fail", code)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def check(): ...", "has no function 'verify'. It has: check"),
        ("verify = 3", "isn't a function"),
        ("def verify(draft_tokens): ...", "must take `draft_tokens`, and `target_probs`"),
        (
            "def verify(target_probs, draft_tokens, cache): ...",
            "takes 'cache', which draftaudit can't supply",
        ),
        ("def verify(target_probs, /, draft_tokens): ...", "by name"),
        ("def verify(target_probs, draft_tokens): ...\nverify.rule = 'best'", "Choose from: ratio"),
        ("import triton\n@triton.jit\ndef verify(out):\n    pass", "is a Triton kernel"),
    ],
)
def test_a_signature_that_does_not_fit(tmp_path, code, message):
    (tmp_path / "kernel.py").write_text(code + "\n")
    with pytest.raises(SourceError, match=message):
        load(VerifierSpec(adapter="function", path=tmp_path / "kernel.py"))
