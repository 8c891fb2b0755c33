import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from draftaudit.backends.native.ir import BITS, Type, Untranslatable, handovers, walk
from draftaudit.backends.native.parser import parse, parse_type, unquote
from draftaudit.backends.tracing import Frame

generated = settings(max_examples=50, derandomize=True, deadline=None, database=None)

MODULE = r"""
#loc = loc("a.py":3:1)
#loc2 = loc(callsite(#loc1 at #loc))
module {
  tt.func public @k(%x: !tt.ptr<f32> loc("x"(#loc)), %n: i32 loc(unknown)) attributes {noinline = false} {
    %true = arith.constant true loc(#loc)
    %cst = arith.constant dense<0xFF800000> : tensor<8xf32> loc(#loc)
    cf.cond_br %true, ^bb2(%n : i32), ^bb1 loc(#loc)
  ^bb1:  // 2 preds: ^bb0, ^bb2
    tt.return loc(#loc)
  ^bb2(%m: i32 loc(unknown)):  // pred: ^bb0
    %r:2 = scf.for %i = %n to %m step %n iter_args(%a = %cst, %b = %n) -> (tensor<8xf32>, i32)  : i32 {
      %s = tt.call @"mod.f__(1,)cconstexpr_2_"(%b) : (i32) -> i32 loc(#loc2)
      scf.if %true {
        tt.assert %true, "a, b = {c} : %d" : i1 loc(#loc)
      } loc(#loc)
      scf.yield %a, %s : tensor<8xf32>, i32 loc(#loc)
    } {tt.num_stages = 2 : i32} loc(#loc)
    %c = tt.clampf %r#0, %cst, %cst, propagateNan = none : tensor<8xf32> loc(#loc)
    cf.br ^bb1 loc(#loc)
  } loc(#loc)
  tt.func private @"mod.f__(1,)cconstexpr_2_"(%v: i32 loc(unknown)) -> i32 attributes {noinline = true} {
    %0 = arith.cmpi slt, %v, %v : i32 loc("c.py":9:1)
    tt.return %v : i32 loc(#loc)
  } loc(#loc)
} loc(#loc)
#loc1 = loc("name"("b.py":7:2))
"""


def test_a_module_is_read_with_its_regions_jumps_calls_and_places():
    kernel = parse(MODULE)
    ops = {op.name: op for op in walk(kernel)}
    entry, middle, last = kernel.regions[0]
    assert [value.type for value in entry.arguments] == [Type("i64", (), "f32"), Type("i32")]
    assert [jump.target for jump in ops["cf.cond_br"].jumps] == [middle, last]

    loop, n = ops["scf.for"], entry.arguments[1]
    assert loop.operands == [n, middle.arguments[0], n, entry.ops[1].results[0], n]
    assert [value.type for value in loop.results] == [Type("f32", (8,)), Type("i32")]
    assert loop.number("tt.num_stages") == 2
    assert ops["tt.clampf"].operands[0] is loop.results[0]
    assert ops["tt.clampf"].attributes == {"propagateNan": "none"}
    assert unquote(ops["tt.assert"].attributes["message"]) == "a, b = {c} : %d"

    assert ops["arith.cmpi"].type == Type("i1")
    assert ops["arith.cmpi"].frames == (Frame("c.py", 9), Frame("b.py", 7), Frame("a.py", 3))
    assert {(n, middle.arguments[0]), (ops["tt.call"].results[0], loop.results[1])} <= set(handovers(kernel))


@pytest.mark.slow
@generated
@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_text_survives_as_a_file_name_and_as_a_message(text):
    plain = bytes(range(32, 127)).replace(b'"', b"")
    escaped = "".join(
        chr(byte) if byte in plain else f"\\{byte:02X}" for byte in text.encode().replace(b"\\", b"\\\\")
    )
    module = MODULE.replace("c.py", escaped).replace("a, b = {c} : %d", escaped)
    ops = {op.name: op for op in walk(parse(module))}
    assert ops["arith.cmpi"].frames[0] == (text, 9)
    assert unquote(ops["tt.assert"].attributes["message"]) == text


@generated
@given(st.sampled_from(list(BITS)), st.lists(st.sampled_from([1, 2, 64]), max_size=3), st.booleans())
def test_types(element, shape, pointer):
    text = f"!tt.ptr<{element}>" if pointer else element
    if shape:
        text = f"tensor<{'x'.join(map(str, shape))}x{text}>"
    assert parse_type(text) == (
        Type("i64", tuple(shape), element) if pointer else Type(element, tuple(shape))
    )


@pytest.mark.parametrize(
    "text", ["f8E4M3FN", "tensor<3xi32>", "!tt.ptr<tensor<4xf32>>", "tensor<4xi32, #blocked>"]
)
def test_an_unknown_type_is_refused(text):
    with pytest.raises(Untranslatable, match=text):
        parse_type(text)
