"""A small speculative engine on loopback, which speaks each server's dialect and can be given a fault.

Its model is a table over 48 characters. With `noise`, its logits depend on the size of the batch that they
are computed in, as a real engine's do. It shares no code with draftaudit.
"""

import contextlib
import json
import threading
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

CHARACTERS = "$ abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQR<>"
END, SIZE, WINDOW = 0, len(CHARACTERS), 3
_tables = np.random.default_rng(0).normal(size=(4, SIZE, SIZE))
TARGET = 2.2 * _tables[0][:, None] + 1.5 * _tables[1][None]  # [last token, the one before, next]
DRAFT = 2 * TARGET + 2 * _tables[2][:, None]


def softmax(logits):
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


def processed(logits, asked):
    if not asked.get("temperature", 1):
        return np.eye(SIZE)[logits.argmax()]
    p = softmax(logits / asked.get("temperature", 1))
    if asked.get("top_k", 0) > 0:
        p = np.where(p >= np.sort(p)[-asked["top_k"]], p, 0)
    before = (p[None] * (p[None] > p[:, None])).sum(1)
    p = np.where(before < asked.get("top_p", 1) * p.sum(), p, 0)
    return p / p.sum()


def spell(tokens):
    return "".join(CHARACTERS[token] for token in tokens if token != END)


def tokenize(text):
    return [max(CHARACTERS.find(character), 1) for character in text]


@dataclass
class Engine:
    dialect: str = "vllm"
    speculates: bool = True
    fault: str = ""
    noise: float = 0.0
    key: str = ""
    thinks: bool = False
    url: str = ""
    seen: list = field(default_factory=list)
    cached: dict = field(default_factory=dict)
    in_flight: int = 0
    unseeded: np.random.Generator = field(default_factory=lambda: np.random.default_rng(1))

    def logits(self, text, batch):
        row = TARGET[text[-1], text[-2] if len(text) > 1 else 1]
        if CHARACTERS[text[0]] == "s" and len(text) == 22:
            row = row + 20 * np.eye(SIZE)[END]
        if not self.noise or batch == 1:
            return row
        return row + self.noise * np.random.default_rng(zlib.crc32(bytes([*text, min(batch, 255)]))).normal(
            size=SIZE
        )

    def rounds(self, prompt, asked, counts):
        """Yield each round's tokens, each with the row that it came from."""
        seed = 7 if self.fault == "one seed" else asked.get("seed", asked.get("sampling_seed", -1))
        random = np.random.default_rng(seed if seed >= 0 else self.unseeded.integers(2**60))
        cache = asked.get("id_slot", asked.get("cache_salt"))
        known = self.cached.get(cache, 0) if asked.get("cache_prompt", True) else 0
        self.cached[cache] = len(prompt)
        text, batch, window = list(prompt), max(1, len(prompt) - known), 0
        while True:
            made = []
            for step in range(window + 1):
                row = self.logits(text, batch)
                p, token, accepted = processed(row, asked), None, False
                if step < window:
                    q = processed(DRAFT[text[-1], text[-2]], asked)
                    token = random.choice(SIZE, p=q)
                    lenient = self.fault == "accepts wrong drafts" or (
                        self.fault == "crowd" and self.in_flight > 1
                    )
                    accepted = random.random() * q[token] < p[token] or (
                        lenient and (row > row[token]).sum() < 3
                    )
                    p = p if self.fault == "resamples p" else np.maximum(p - q, 0)
                text.append(int(token if accepted else random.choice(SIZE, p=p / p.sum())))
                made.append((text[-1], row))
                if not accepted:
                    break
            counts += [window, len(made) - 1, window > 0]
            yield made
            window = WINDOW * self.speculates
            batch = window + 1

    def generate(self, prompt, limit, asked):
        """Return the tokens with their rows, the text, whether it stopped, and the counts of drafts."""
        output, counts, stops = [], np.zeros(3, int), asked.get("stop") or []
        for made in self.rounds(prompt, asked, counts):
            for place, entry in enumerate(made, 1):
                output.append(entry)
                tokens, late = [token for token, _ in output], place < len(made)
                text = spell(tokens)
                if stops and stops[0] in text and not (late and self.fault == "past stop string"):
                    return output, text[: text.index(stops[0])], True, counts.tolist()
                if tokens[-1] in asked.get("stop_token_ids", ()) and not (
                    late and self.fault == "past stop token"
                ):
                    return output, spell(tokens[:-1]), True, counts.tolist()
                if tokens[-1] == END and self.fault != "past end":
                    return output, text, True, counts.tolist()
                if len(output) >= limit and not (late and self.fault == "past limit"):
                    return output, text, False, counts.tolist()
        raise AssertionError

    def entries(self, output, size, temperature=1):
        """Return each token with its logprob and its list."""
        rows = [row for _, row in output]
        if self.fault == "shifted logprobs":
            rows = rows[:1] + rows[:-1]
        entries = []
        for (token, _), row in zip(output, rows, strict=True):
            logprobs = np.log(softmax(row / temperature))
            entries.append(
                (token, logprobs[token], {int(top): logprobs[top] for top in np.argsort(-row)[:size]})
            )
        return (
            entries[:1] + [(token, 0.0, {}) for token, *_ in entries[1:]]
            if self.fault == "placeholders"
            else entries
        )

    def scored(self, prompt, size):
        return self.entries(
            [(token, self.logits(prompt[:n], len(prompt))) for n, token in enumerate(prompt) if n], size
        )

    def answer(self, path, body):
        own = {"vllm": "vllm", "sglang": "sglang", "llama": "llamacpp"}.get(self.dialect, "someone")
        if path == "/v1/models":
            return {"data": [{"id": "made-up", "owned_by": own}]}
        if path == "/v1/chat/completions":
            return self.chat(body) if self.thinks else None
        if path == "/v1/completions":
            return self.completion(body)
        if self.dialect == "plain":
            return None
        if path == "/tokenize":
            return {
                "tokens": tokenize(
                    body.get("prompt") or body.get("content") or body["messages"][0]["content"]
                )
            }
        if path == "/detokenize":
            return {
                {"vllm": "prompt", "sglang": "text", "llama": "content"}[self.dialect]: spell(body["tokens"])
            }
        return {("sglang", "/generate"): self.sglang, ("llama", "/completion"): self.llama}.get(
            (self.dialect, path), lambda _: None
        )(body)

    def completion(self, body):
        is_text = isinstance(body["prompt"], str)
        prompt, size = tokenize(body["prompt"]) if is_text else body["prompt"], body.get("logprobs")
        output, text, stopped, (drafted, accepted, rounds) = self.generate(prompt, body["max_tokens"], body)
        if body.get("stream"):
            text = text[:-1] if self.fault == "stream loses the end" and accepted else text
            timings = [{"draft_n": WINDOW * n, "draft_n_accepted": 0} for n in range(rounds + 1)]
            return [{"choices": [{"text": part}]} for part in text] + [{"timings": one} for one in timings]
        choice = {"text": text, "finish_reason": "stop" if stopped else "length"}
        name = CHARACTERS.__getitem__ if is_text else "token_id:{}".format
        if size is not None:
            entries = self.entries(output, size)
            choice["logprobs"] = {
                "tokens": [name(token) for token, *_ in entries],
                "token_logprobs": [own for _, own, _ in entries],
                "top_logprobs": [
                    top and {name(t): value for t, value in ({token: own} | top).items()}
                    for token, own, top in entries
                ],
            }
        reply = {
            "choices": [choice],
            "usage": {"prompt_tokens": len(prompt), "completion_tokens": len(output)},
        }
        if self.dialect == "plain":
            choice["avg_decoded_tokens_per_iter"] = len(output) / (rounds + 1) if rounds else 1
            return reply
        choice["token_ids"] = [token for token, _ in output]
        if size := body.get("prompt_logprobs"):
            lists = ({token: own} | top for token, own, top in self.scored(prompt, size))
            choice["prompt_logprobs"] = [
                None,
                *({t: {"logprob": value} for t, value in top.items()} for top in lists),
            ]
        counts = {
            "num_draft_tokens": drafted,
            "num_accepted_draft_tokens": accepted,
            "num_spec_tokens": WINDOW,
        }
        return reply | ({"metrics": {"speculative_decoding": counts}} if drafted else {})

    def sglang(self, body):
        asked, prompt, size = (
            body["sampling_params"] | {"cache_salt": body["cache_salt"]},
            body["input_ids"],
            body["top_logprobs_num"],
        )
        output, text, stopped, (drafted, accepted, rounds) = self.generate(
            prompt, asked["max_new_tokens"], asked
        )
        meta = {"finish_reason": {"type": "stop" if stopped else "length"}, "completion_tokens": len(output)}
        if drafted:
            meta |= {
                "spec_num_proposed_drafts": drafted,
                "spec_num_correct_drafts": accepted,
                "spec_verify_ct": rounds,
            }
        sides = (
            {"output": self.entries(output, size, asked["temperature"] or 1)}
            if body["return_logprob"]
            else {}
        )
        if (start := body.get("logprob_start_len")) is not None:
            sides["input"] = [(prompt[start], None, {}), *self.scored(prompt, size)[start:]]
        for side, entries in sides.items():
            meta[f"{side}_token_logprobs"] = [[own, token, None] for token, own, _ in entries]
            meta[f"{side}_top_logprobs"] = [
                [[v, t, None] for t, v in top.items()] or None for *_, top in entries
            ]
        return {"text": text, "output_ids": [token for token, _ in output], "meta_info": meta}

    def llama(self, body):
        output, text, stopped, (drafted, accepted, _) = self.generate(body["prompt"], body["n_predict"], body)
        entries = self.entries(output, body["n_probs"]) if body["n_probs"] else []
        return {
            "content": text,
            "tokens": [token for token, _ in output],
            "tokens_predicted": len(output),
            "stop_type": "word" if stopped else "limit",
            "timings": {"draft_n": drafted, "draft_n_accepted": accepted} if drafted else {},
            "completion_probabilities": [
                {
                    "id": token,
                    "logprob": own,
                    "top_logprobs": [{"id": t, "logprob": v} for t, v in top.items()],
                }
                for token, own, top in entries
            ],
        }

    def chat(self, body):
        thought, answer = "Let me see.", "It is five."
        if not body["stream"]:
            return {"choices": [{"message": {"reasoning": thought, "content": answer}}]}
        thought, answer = {
            "tag in the answer": (thought, f"</think>{answer}"),
            "answer in the reasoning": (f"{thought}It", answer[2:]),
            "clipped answer": (thought, answer[3:]),
        }.get(self.fault, (thought, answer))
        return [
            {"choices": [{"delta": delta}]} for delta in ({"reasoning_content": thought}, {"content": answer})
        ]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        engine = self.server.engine
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        engine.seen.append((self.path, body, self.headers.get("Authorization")))
        if engine.key and self.headers.get("Authorization") != f"Bearer {engine.key}":
            return self.reply(401, f"{self.headers.get('Authorization')} is wrong")
        if engine.fault == "echoes an error" and body and body.get("max_tokens", 1) > 1:
            return self.reply(400, f"{self.headers.get('Authorization')} can't have {spell(body['prompt'])}")
        with self.server.counting:
            engine.in_flight += 1
        if engine.fault == "crowd":
            threading.Event().wait(0.01)  # so that requests overlap
        answer = engine.answer(self.path, body)
        with self.server.counting:
            engine.in_flight -= 1
        if isinstance(answer, list):
            return self.reply(
                200, "".join(f"data: {json.dumps(one)}\n\n" for one in answer) + "data: [DONE]\n\n"
            )
        return self.reply(404 if answer is None else 200, json.dumps(answer))

    do_POST = do_GET

    def reply(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextlib.contextmanager
def serving(**settings):
    with _Server(("127.0.0.1", 0), Handler) as server:
        server.engine = Engine(**settings, url=f"http://127.0.0.1:{server.server_port}")
        server.engine.unseeded = np.random.default_rng(server.engine.speculates + 1)
        server.counting = threading.Lock()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.engine
        finally:
            server.shutdown()
