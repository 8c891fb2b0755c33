"""Lists the mutants of a CUDA C++ file: one small edit each, to a line that a kernel reached."""

import re
from collections.abc import Iterator, Set

from draftaudit.cases.parts import Patch
from draftaudit.tools.mutate.edits import Mutant

_OPERATORS = {"+": "-", "-": "+", "*": "/", "/": "*", "+=": "-= =", "-=": "+= =", "<<": ">>", ">>": "<<"}
_OPERATORS |= {"<": ">= <=", "<=": "> <", ">": "<= >=", ">=": "< >", "==": "!=", "!=": "=="}
_OPERATORS |= {"&&": "||", "||": "&&", "&": "|", "|": "&"}
_FUNCTIONS = {"max": "min", "min": "max", "fmaxf": "fminf", "fminf": "fmaxf"}
_UNREAD = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|^[ \t]*#[^\n]*', re.S | re.M)
# With a space on each side, `<` and `*` are no part of a template or of a pointer's type.
_TOKEN = re.compile(r"(?<= )[-+*/<>=!&|]{1,2}(?= )|\b(?:f?m(?:ax|in)f?)(?=\()|(?<![\w.])\d+(?![\w.])")
_DROPPABLE = re.compile(r"^\s*((?:\+\+|--)\w+|[\w.]+(?:\[.*\])? [-+*/]?= [^;]+|break|continue);\s*$")
_FUNCTION = re.compile(r"__(?:global|device)__[^;{]*?(\w+)\((?![\w, ]*\) void)")


def cuda_mutants(path: str, text: str, lines: Set[int]) -> list[Mutant]:
    """Return the mutants of these lines. Nothing is parsed, so one may not compile, and is then broken."""
    text = text.replace("\r\n", "\n")
    written = text.split("\n")
    code = _UNREAD.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text).split("\n")
    found = []
    for number in sorted(lines):
        function = ["", *_FUNCTION.findall("\n".join(code[:number]))][-1]
        first, last = number - 1, number
        while text.find(anchor := "\n".join(written[first:last])) != text.rfind(anchor):
            first, last = max(first - 1, 0), last + 1
        line = written[number - 1]
        for (start, end), after in _edits(code[number - 1]):
            edited = [*written[first : number - 1], line[:start] + after + line[end:], *written[number:last]]
            patch = Patch(file=path, find=anchor, replace="\n".join(edited))
            found.append(Mutant(number, start + 1, line[start:end], after, function, number, patch))
    return found


def _edits(line: str) -> Iterator[tuple[tuple[int, int], str]]:
    if statement := _DROPPABLE.match(line):
        yield statement.span(1), "(void)0"
    for token in _TOKEN.finditer(line):
        word = token[0]
        if word.isdigit():
            others = ["2", "0"] if word == "1" else [str(int(word) + 1)]
        else:
            others = (_OPERATORS | _FUNCTIONS).get(word, "").split()
        yield from ((token.span(), other) for other in others)
