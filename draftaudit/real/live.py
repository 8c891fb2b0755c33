"""Audits a running server and its real model, against the same model with no speculation."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from draftaudit.checks.finding import Finding
from draftaudit.checks.real_figures import Exhibit, RealModel, Side
from draftaudit.engines.openai_server.connection import Connection, ServerError
from draftaudit.engines.openai_server.dialects import connect
from draftaudit.engines.openai_server.drafts import DRAFTED, DraftCounts, counters
from draftaudit.engines.openai_server.server import CROWD, SENTENCE, Pieces, Request, Server
from draftaudit.errors import InputError
from draftaudit.models.loading import load_tokenizer
from draftaudit.models.rollouts import Sampling
from draftaudit.omissions import Omission
from draftaudit.real import endings, replies
from draftaudit.real.greedy import Greedy, Noise, Study
from draftaudit.real.live_sampling import SampledRequests, Sampler, SamplingState
from draftaudit.real.requests import LiveRequest
from draftaudit.real.results import ALPHA, Subject, sampled_omissions
from draftaudit.real.sampled import Reference, SampledTest, judge
from draftaudit.real.saved import Saved, model_stamp
from draftaudit.real.weights import LocalModel, check_drafter
from draftaudit.report.model import CaseResult, Report

_USUAL_REQUESTS = (Sampling(), Sampling(temperature=0.7, top_k=10))  # a list of 20 logprobs gives both laws


class Address(NamedTuple):
    url: str
    key_variable: str | None


class LiveAudit(NamedTuple):
    on: Address
    off: Address | None
    served_name: str | None
    model: str | None
    draft: str | None
    dtype: str
    prompts: dict[str, Any]
    """By their places in their file."""
    requests: Sequence[LiveRequest]
    left_out: Sequence[str]
    """The cases that the user didn't choose."""
    max_tokens: int
    tokens: int
    tolerance: float
    timeout: float
    seed: int
    out: Path | None
    resume: bool
    rerun: str


def audit(options: LiveAudit, progress: Callable[[str], None] = lambda line: None) -> Report:
    pieces = Pieces()
    with ExitStack() as stack:

        def server(address: Address, flag: str) -> Server:
            connection = stack.enter_context(closing(Connection(*address, options.timeout, CROWD)))
            try:
                return connect(connection, options.served_name, pieces)
            except ServerError as error:
                if error.facts.get("status") not in (401, 403):
                    raise
                advice = f"Put its key in an environment variable, and name that with {flag}."
                raise InputError(f"{error}. {advice}", code="input.key") from None

        on = server(options.on, "--api-key-variable")
        off = options.off and server(options.off, "--without-api-key-variable")
        return _Audit(options, on, off, progress).report()


class _Audit:
    def __init__(
        self, options: LiveAudit, on: Server, off: Server | None, progress: Callable[[str], None]
    ) -> None:
        self._options, self._on, self._off, self._progress = options, on, off, progress
        if off and (off.has_ids, off.tokenize(SENTENCE)) != (on.has_ids, on.tokenize(SENTENCE)):
            message = "The two servers cut text into different tokens. Serve the same model on both."
            raise InputError(message, code="input.other-model")
        if off and not on.has_ids:  # only logprobs cut their text into tokens, so both must give them
            on.list_size = off.list_size = min(on.list_size, off.list_size)
        self._subject = Subject(
            "live", f"{on.engine} at {on.connection.url}", options.rerun, options.tolerance
        )
        self._cases: list[CaseResult] = []
        self._omissions: list[Omission] = []
        self._prompts = {place: self._tokens(place, prompt) for place, prompt in options.prompts.items()}
        if empty := [place for place, prompt in self._prompts.items() if not prompt]:
            raise InputError(f"{empty[0]}: this prompt has no tokens. Remove it.", code="input.empty")
        self._kinds = [] if "sampled" in options.left_out else self._sampled_requests()
        self._target, self._draft = (
            self._loaded(name) if self._kinds else None for name in (options.model, options.draft)
        )
        if self._target and self._draft:
            check_drafter(self._target, self._draft)
        self._resumed = [self._saved(n).load() if options.resume else None for n in range(len(self._kinds))]

    def _tokens(self, place: str, prompt: Any) -> Any:
        try:
            return self._on.tokenize(prompt)
        except ServerError as error:
            if error.facts.get("status") != 400:
                raise
            message = "the server won't cut this prompt into tokens. If it is a chat, check its template."
            raise InputError(f"{place}: {message}", code="input.format") from None

    def report(self) -> Report:
        options, off = self._options, self._off
        if studies := self._greedy():
            alone, crowd = studies
            if "client" not in options.left_out:
                self._client(alone, crowd)
            for number in range(len(self._kinds)):
                self._sampled(number, crowd.noise)
        else:
            what = "Nothing else was checked, since it all rests on the greedy replies."
            self._omissions.append(Omission(kind="case", cause="failed", what=what))
        if options.left_out:
            what = f"--case left out {' and '.join(f'`{name}`' for name in options.left_out)}."
            self._omissions.append(Omission(kind="case", cause="requested", what=what))
        if not off:
            what = "The server was its own reference, asked for one token at a time, which no draft touches."
            remedy = "Give --without to see faults that speculation causes there too."
            self._omissions.append(Omission(kind="check", cause="substituted", what=what, remedy=remedy))

        served = f"the server at {off.connection.url}" if off else "the same server, one token at a time"
        about = RealModel(
            server=self._subject.label,
            reference=f"{served}, and for sampled text {self._target.words}" if self._target else served,
            control=f"text sampled from {off.connection.url}" if off and self._kinds else None,
            own_reference=not off,
        )
        return self._subject.report(self._cases, about, self._omissions, options.seed)

    def _greedy(self) -> tuple[Study, Study] | None:
        greedy = Greedy(self._on, self._off, self._progress)
        requests = {
            place: Request(prompt, self._options.max_tokens) for place, prompt in self._prompts.items()
        }
        with self._case("greedy", "greedy text", len(requests)) as checks, self._refusing_drafts_without():
            alone, wide = greedy.alone(requests)
            checks["greedy"], checks["speculation"] = (
                greedy.judge(alone, "greedy"),
                _speculation(alone.drafts),
            )
            crowd = greedy.in_a_crowd(alone, wide)
            if checks["greedy"].status != "fail":  # the crowd would only show the same fault again
                checks["crowd"] = greedy.judge(crowd, "crowd")
                checks["speculation in a crowd"] = _speculation(crowd.drafts)
            return alone, crowd
        return None

    def _client(self, alone: Study, crowd: Study) -> None:
        on, off = self._on, self._off
        with self._case("client", "what a client sees", len(alone.texts)) as checks:
            self._progress("client: logprobs")
            checks["logprobs"] = replies.logprobs(alone.texts, on, off or on, alone.noise.band)
            passages = endings.find_passages(on, alone.texts, crowd.noise.band)
            with on.watching() as counted:
                for check in endings.QUESTIONS:
                    self._progress(f"client: {check}")
                    if check != "stop-tokens" or on.takes_stop_tokens:
                        checks[check] = endings.ask(check, passages, on, off)
                    else:
                        checks[check] = replies.skipped(f"{on.engine} takes no stop tokens")
                if passages:
                    checks["speculation"] = _speculation(counted())
            checks["ending"] = (
                endings.at_end_token([*alone.texts, *crowd.texts])
                if on.has_ids
                else replies.skipped("the server gives no token ids")
            )
            self._progress("client: unseeded requests and reasoning")
            checks["unseeded"] = replies.unseeded(alone.texts, on, off)
            checks["reasoning"] = replies.reasoning(on, off)

    def _sampled(self, number: int, noise: Noise) -> None:
        options, requests, saved = self._options, self._kinds[number], self._saved(number)
        name, alpha = f"sampled-{number + 1}", ALPHA / len(self._kinds)
        reference = Reference(
            self._target or self._off or self._on, self._draft, noise.largest, noise.typical
        )
        with self._case(name, requests.sampling.words, alpha=alpha) as checks:
            if isinstance(reference.target, Server) and not reference.target.list_size:
                reason = (
                    "sampled text needs top logprobs, or token ids and --model, and the servers give neither"
                )
                checks["sampled"] = Finding(status="inconclusive", reason=reason, code="sampled.no-logprobs")
                return
            state = self._resumed[number] or SamplingState(
                SampledTest.start(reference, alpha, bool(self._off))
            )

            def went_on(standing: str) -> None:
                saved.store(state)
                self._progress(f"{name}, {requests.sampling.words}: {standing}")

            Sampler(self._on, self._off, reference, requests, options.tolerance, options.tokens).run(
                state, went_on
            )
            finding = judge(state.test, reference.played, options.tolerance, "--without")
            # A server of an unknown make may apply a top-k or a min-p that no request can turn off.
            if finding.status == "fail" and not (self._off or self._on.has_ids):
                reason = (
                    f"{finding.reason}. The server's default cuts could do that. {endings.ASK_FOR_A_CONTROL}"
                )
                finding = finding.turned("inconclusive", reason, "sampled.needs-control")
            checks["sampled"] = finding
            checks["speculation"] = _speculation(state.drafts)
            self._omissions += sampled_omissions(state.test, reference)

    @contextmanager
    def _case(self, name: str, mode: str, trials: int = 0, alpha: float = 0) -> Iterator[dict[str, Finding]]:
        """Give the findings of a case to fill in. A server's error ends that case, and not the audit."""
        checks: dict[str, Finding] = {}
        figures: dict[str, Any] = {"alpha": alpha}
        began = time.monotonic()
        try:
            yield checks
        except ServerError as error:
            figures |= {"error": str(error), "error_code": error.code, "error_facts": error.facts}
            exhibit = (
                Exhibit(sides=(Side(label="The server's words", before=error.said),)) if error.said else None
            )
            reason = "the case didn't run to its end"
            checks["server"] = Finding(
                status="inconclusive", reason=reason, code="case.unfinished", exhibit=exhibit
            )
        trials = next((finding.sampled.rollouts for finding in checks.values() if finding.sampled), trials)
        self._cases.append(
            self._subject.case(name, mode, checks, trials=trials, seconds=time.monotonic() - began, **figures)
        )

    @contextmanager
    def _refusing_drafts_without(self) -> Iterator[None]:
        """Refuse a reference that speculates, as it could share the audited server's faults."""
        with (self._off or self._on).watching() as counted:
            yield
            if self._off and (counted().drafted or counters(self._off.connection).get(DRAFTED)):
                message = f"The server at {self._off.connection.url} speculates too. Turn that off."
                raise InputError(message, code="input.reference-speculates")

    def _sampled_requests(self) -> list[SampledRequests]:
        options, prompts = self._options, list(self._prompts.values())
        requests = options.requests or list(map(LiveRequest, _USUAL_REQUESTS[: 1 + self._on.has_ids]))
        if unknown := dict.fromkeys(name for request in requests for name in request.unknown):
            what = f"Requests were sent without {' and '.join(unknown)}, which `live` can't apply to a model."
            remedy = "`check --serve` audits such fields."
            self._omissions.append(Omission(kind="setting", cause="failed", what=what, remedy=remedy))
        # The greedy case has the requests that don't sample.
        kinds = dict.fromkeys((one.sampling, one.max_tokens or options.max_tokens) for one in requests)
        return [SampledRequests(prompts, *kind, options.seed) for kind in kinds if kind[0].temperature]

    def _loaded(self, name: str | None) -> LocalModel | None:
        if name is None:
            return None
        own = load_tokenizer(name)(SENTENCE, add_special_tokens=False)["input_ids"]
        if not self._on.has_ids or self._on.tokenize(SENTENCE)[-len(own) + 1 :] != own[1:]:
            problem = (
                "has other tokens than the server's model"
                if self._on.has_ids
                else "needs token ids, and the server gives none"
            )
            raise InputError(f"{name} {problem}. Leave it out, and give --without.", code="input.other-model")
        self._progress(f"loading {name}")
        model = LocalModel(name, self._options.dtype)
        for place, prompt in self._prompts.items():
            model.check_length(len(prompt) + max(kind.max_tokens for kind in self._kinds), place)
            if max(prompt) >= model.vocabulary:
                raise InputError(
                    f"{place}: {name} lacks one of this prompt's tokens.", code="input.other-model"
                )
        return model

    def _saved(self, number: int) -> Saved[SamplingState]:
        options = self._options
        servers = [server and (server.connection.url, server.model) for server in (self._on, self._off)]
        models = model_stamp(options.model), model_stamp(options.draft), options.dtype
        inputs = servers, models, self._kinds, options.tolerance
        return Saved(options.out, f"sampled-{number + 1}", SamplingState, inputs)


def _speculation(drafts: DraftCounts) -> Finding:
    """A server that accepts no drafts is right trivially, so a pass needs proof that it did."""
    facts: dict[str, str | int] = {"drafted": drafts.drafted, "accepted": drafts.accepted}
    if drafts.accepted:
        return Finding(status="pass", facts=facts)
    if drafts.drafted:
        reason = f"the server accepted none of its {drafts.drafted:,} drafts. Give easier prompts"
        return Finding(status="inconclusive", reason=reason, code="speculation.none-accepted", facts=facts)
    reason = (
        "nothing proves that the server speculated. Turn its speculation on. If only /metrics counts its "
        "drafts, keep other clients away during the audit"
    )
    return Finding(status="inconclusive", reason=reason, code="speculation.unproven", facts=facts)
