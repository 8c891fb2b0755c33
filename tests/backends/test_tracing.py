import pytest
import torch
import triton
import triton.language as tl

SEED = -(2**40) - 5
ONES = 2**32 - 1

HASHES = """
@triton.jit
def stir(h, k):
    k = k * 0xCC9E2D51
    return (h ^ (k << 15 | k >> 17)) * 5

@triton.jit
def finish(h):
    h ^= h >> 16
    h *= 0x85EBCA6B
    h ^= h >> 13
    h *= 0xC2B2AE35
    return h ^ (h >> 16)

@triton.jit
def any_name(seed, position, token):
    h = stir(stir(seed.to(tl.uint32) * 0, seed.to(tl.uint32)), (seed >> 32).to(tl.uint32))
    return finish(stir(stir(h, position.to(tl.uint32)), token.to(tl.uint32)))

@triton.jit
def in_64_bits(seed, position, token):
    h = ((seed >> 16) * 0x1B873593 + position * 0x1E3779B1 + token).to(tl.uint64) & 0xFFFFFFFF
    h = ((h ^ h >> 13) * 0xC2B2AE35) & 0xFFFFFFFF
    return h ^ h >> 16

@triton.jit
def splitmix(seed, position, token):
    z = seed.to(tl.uint64) + position.to(tl.uint64) * 0x9E3779B97F4A7C15 + token.to(tl.uint64)
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    return z ^ z >> 31

@triton.jit
def kernel(out, seed, position, n, HASH: tl.constexpr):
    tokens = tl.arange(0, 1024)
    tl.store(out + tokens, HASH(seed, position, tokens), mask=tokens < n)
"""


@pytest.fixture
def traced(native, launched):
    def run(kernel, *arguments, overrides=None, everything=None, **constants):
        with native.tracing(overrides or {}, everything) as draws:
            return launched(native, kernel, *arguments, **constants)[0].tolist(), draws

    return run


@triton.jit
def uniforms(out, seed, position, n):
    at = tl.arange(0, 256)
    u = tl.rand(seed, position + at)
    tl.store(out + at, u, mask=at < n)
    tl.store(out + n, tl.max(tl.where(at < n, u, 0.0)))
    tl.store(out + n + 1, tl.rand(seed, position))


@triton.jit
def words(out, seed, position):
    a, _, c, _ = tl.randint4x(seed, position)
    tl.store(out, a.to(tl.uint32))
    tl.store(out + 1, c.to(tl.uint32))


def test_live_lanes_are_logged_once_with_their_key_and_place(traced, launched, interpreter):
    arguments = (uniforms, torch.zeros(5), SEED, 38, 3)
    out, draws = traced(*arguments)
    assert out == launched(interpreter, *arguments)[0].tolist()
    assert [draw.key for draw in draws] == ["seed, 38", "seed, 39", "seed, 40", "seed, 38"]
    assert {(d.generator, d.call, d.ends, d.arguments[0]) for d in draws} == {
        ("philox", "tl.rand", (0, ONES >> 1), SEED)
    }
    assert draws[0].word == draws[3].word
    assert draws[0].frames == ((__file__, uniforms.fn.__code__.co_firstlineno + 3),)


def test_each_word_that_is_used_is_a_draw(traced, launched, interpreter):
    arguments = (words, torch.zeros(2, dtype=torch.int64), SEED, 2**32 + 7)
    _, draws = traced(*arguments)
    assert [draw.word for draw in draws] == launched(interpreter, *arguments)[0].tolist()
    assert {(draw.call, draw.arguments) for draw in draws} == {("tl.randint4x", (SEED, 7, 1))}
    assert {0, ONES} <= set(draws[0].ends)


def test_an_override_replaces_every_occurrence_of_its_key_and_no_other(traced):
    arguments = (uniforms, torch.zeros(5), SEED, 38, 3)
    plain, draws = traced(*arguments)
    changed, again = traced(*arguments, overrides={("philox", draws[0].word): 0, ("hash", draws[1].word): 0})
    assert changed == [0, *plain[1:3], max(plain[1:3]), 0]
    assert again == draws


def test_everything_gives_the_ends_of_the_range(traced):
    lowest, highest = (set(traced(uniforms, torch.ones(5), SEED, 38, 3, everything=end)[0]) for end in (0, 1))
    assert lowest == {0}
    assert highest == {1 - 2**-24}
    assert traced(words, torch.zeros(2, dtype=torch.int64), SEED, 7, everything=2)[0] == [ONES, ONES]


def test_a_trace_ends_with_its_block(native, launched):
    with native.tracing({}) as draws:
        launched(native, uniforms, torch.ones(5), SEED, 38, 3)
    launched(native, uniforms, torch.ones(5), SEED, 39, 3)
    assert len(draws) == 4


@pytest.mark.parametrize(("name", "bits"), [("any_name", 32), ("in_64_bits", 32), ("splitmix", 64)])
def test_a_hash_is_found_by_its_shape(module_of, traced, launched, interpreter, name, bits):
    module = module_of(HASHES)
    arguments, chosen = (
        (module.kernel, torch.zeros(3, dtype=torch.uint64), SEED, 38, 3),
        getattr(module, name),
    )
    out, draws = traced(*arguments, HASH=chosen)
    assert [draw.word for draw in draws] == out == launched(interpreter, *arguments, HASH=chosen)[0].tolist()
    assert [draw.arguments for draw in draws] == [(SEED, 38, token) for token in range(3)]
    assert {(draw.generator, draw.call, draw.ends) for draw in draws} == {("hash", name, (0, 2**bits - 1))}
    assert draws[0].frames == ((module.__file__, 35),)
    assert traced(*arguments, HASH=chosen, overrides={("hash", out[1]): 5})[0] == [out[0], 5, out[2]]


@triton.jit
def derived(out, seed, position):
    key = tl.randint(seed, position * 0)
    if position > 100:
        key += tl.load(out).to(key.dtype)
    tl.store(out, tl.rand(key, position))


def test_a_word_that_only_seeds_a_generator_is_no_draw(traced):
    """It is the same in every round, and rightly so."""
    first, second = (traced(derived, torch.zeros(1), SEED, position)[1] for position in (38, 39))
    assert len(first) == len(second) == 1
    assert first[0].word != second[0].word


@pytest.mark.parametrize(
    ("other", "score", "live"),
    [
        ("float('-inf')", "x - tl.log(-tl.log(u))", 3),
        ("0.0", "x / -tl.log(u)", 3),
        ("0.0", "tl.where(x > 0, u / x, -1.0)", 3),
        ("0.0", "x + u", 64),
    ],
)
def test_a_lane_is_left_out_only_if_its_draw_cant_matter(module_of, traced, other, score, live):
    kernel = module_of(f"""
        @triton.jit
        def kernel(xs, seed, n):
            at = tl.arange(0, 64)
            x, u = tl.load(xs + at, mask=at < n, other={other}), tl.rand(seed, at)
            tl.store(xs, tl.argmax({score}, 0))
    """).kernel
    assert [draw.arguments[1] for draw in traced(kernel, torch.ones(3), SEED, 3)[1]] == list(range(live))
