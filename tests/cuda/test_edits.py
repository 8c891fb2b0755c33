from draftaudit.tools.mutate.cuda_edits import cuda_mutants

KERNEL = """\
template <int N> __global__ void count(float* sum, int n) {
  sum[0] += n;  // a + b
  if (n < max(n, 1)) printf("x - y");
  sum[0] += n;  // a + b
}
"""


def test_only_the_code_of_reached_lines_is_edited_and_each_patch_has_one_place():
    mutants = cuda_mutants("k.cu", KERNEL, {1, 3, 4})
    assert [(mutant.line, mutant.before, mutant.after) for mutant in mutants] == [
        *((3, *edit) for edit in [("<", ">="), ("<", "<="), ("max", "min"), ("1", "2"), ("1", "0")]),
        *((4, *edit) for edit in [("sum[0] += n", "(void)0"), ("0", "1"), ("+=", "-="), ("+=", "=")]),
    ]
    for mutant in mutants:
        assert (KERNEL.count(mutant.patch.find), mutant.function) == (1, "count")
        edited = KERNEL.replace(mutant.patch.find, mutant.patch.replace)
        pairs = zip(KERNEL.split("\n"), edited.split("\n"), strict=True)
        assert [number for number, (old, new) in enumerate(pairs, 1) if old != new] == [mutant.line]
