import ast
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from draftaudit.storage import DATA
from draftaudit.tools.mutate.edits import mutants

EVERY_LINE = set(range(1, 1000))


def edits(body, lines=EVERY_LINE):
    text = "def f():\n" + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n"
    return {(mutant.before, mutant.after) for mutant in mutants("f.py", text, lines)}


def applied(text, mutant):
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    assert text.count(mutant.patch.find) == 1
    return text.replace(mutant.patch.find, mutant.patch.replace)


@pytest.mark.parametrize(
    ("code", "after"),
    [
        ("a + b", {"a - b", "a"}),
        ("a & b", {"a | b", "a", "b"}),
        ("a < b", {"a >= b", "a <= b"}),
        ("a and b", {"a or b", "a", "b"}),
        ("-a", {"a"}),
        ("1", {"0", "2"}),
        ("True", {"False"}),
        ("float('-inf')", {"0.0"}),
        ("tl.maximum(a, b)", {"tl.minimum(a, b)"}),
        ("tl.where(a, b, c)", {"b", "c"}),
        ("b if a else c", {"b", "c"}),
    ],
)
def test_an_expression(code, after):
    assert edits(f"x = {code}") == {(code, new) for new in after}


def test_statements_are_dropped_and_tests_negated():
    assert edits("if a:\n    x += y\n    store(x)\n    return") == {
        ("a", "not a"),
        ("x += y", "x -= y"),
        *((statement, "pass") for statement in ("x += y", "store(x)", "return")),
    }


def test_what_cannot_change_a_token_is_left_alone():
    assert edits('"""Doc."""\nassert a < 1\nx: T[1] = f"{a + 1}"\nraise E(a + 1)') == set()


def test_only_the_chosen_statements_are_edited():
    body = "if FLAG:\n    x = -a\nelse:\n    x = -b\nif OTHER:\n    x = -c"
    assert edits(body, {2, 5}) == {("FLAG", "not FLAG"), ("-b", "b")}


def test_a_repeated_line_is_edited_in_the_right_place():
    text = "\ufeffdef f(a):\r\n" + "    é = 'é'; a = -a\r\n" * 3 + "    return a"
    edited = [applied(text, mutant).splitlines() for mutant in mutants("f.py", text, EVERY_LINE)]
    assert [["(a)" in line for line in lines[1:4]] for lines in edited] == [
        [True, False, False],
        [False, True, False],
        [False, False, True],
    ]


@pytest.mark.parametrize("file", ["kernels.py", "sampling.py", "caller.py"])
def test_every_mutant_of_the_reference_is_another_valid_program(file):
    text = (DATA / "kernels" / "reference" / file).read_text()
    found = mutants(file, text, EVERY_LINE)
    assert len(found) > 20
    assert ast.dump(ast.parse(text)) not in {ast.dump(ast.parse(applied(text, m))) for m in found}


EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "1", "2.5", "True"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ["{} + {}", "({}) * {}", "({}\n < {})", "({} or {})", "max({}, {})", "-{}", "({} if a else {})"]
        ),
        inner,
        inner,
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, database=None)
@given(EXPRESSIONS)
def test_an_edit_replaces_one_whole_node(expression):
    text = f"def f(a):\n    return {expression}\n"
    original = ast.parse(text)
    for mutant in mutants("f.py", text, EVERY_LINE):

        class Edit(ast.NodeTransformer):
            def visit(self, node, mutant=mutant):
                place = getattr(node, "lineno", 0), getattr(node, "col_offset", 0) + 1
                if place == (mutant.line, mutant.column) and ast.unparse(node) == mutant.before:
                    return ast.parse(mutant.after, mode="eval").body
                return self.generic_visit(node)

        assert applied(text, mutant).count("\n") == text.count("\n")
        edited = ast.dump(ast.parse(applied(text, mutant)))
        assert edited == ast.dump(Edit().visit(ast.parse(text))) != ast.dump(original)
