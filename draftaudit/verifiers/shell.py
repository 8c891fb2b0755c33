"""Reads a shell script into the commands that it would start. Nothing is run, and no file is read."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from draftaudit.errors import InputError

UNKNOWN = re.compile(r"\x00([^\x00]*)\x00")
"""Matches the mark that a word holds where an expansion has no known value. The group names it."""
_BREAK = "\x01"  # between the fields that one word expands to
_SEQUENCES = ("program", "compound_statement", "variable_assignments", "negated_command")
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_PLAIN_EXPANSION = re.compile(r"\$(\w+)|\$\{(\w+)(\[[@*]\]|:?[-=?][^$`]*)?\}")


def unknown(name: str) -> str:
    """Return the mark for something whose value isn't known, such as `$MODEL`."""
    return f"\x00{name}\x00"


class Command(NamedTuple):
    words: list[str]
    environment: dict[str, str]
    line: int
    unexported: frozenset[str] = frozenset()
    """The variables that the script has set, and that the command wouldn't get."""
    is_in_function: bool = False


class ShellReader:
    """Follows a script's assignments in order, so that each command gets the variables that it would."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.commands: list[Command] = []
        self.heredocs: list[str] = []
        self._values = {name: [value] for name, value in environment.items()}
        self._exported = set(environment)
        self._exports_all = self._is_in_function = False

    def read(self, text: str) -> "ShellReader":
        root = Parser(Language(tree_sitter_bash.language())).parse(text.encode(errors="replace")).root_node
        if root.has_error:
            raise _refusal(
                _first_error(root),
                "a shell couldn't read this. Close its quotes, and put a value in place of any <placeholder>",
            )
        self._run(root, is_certain=True)
        return self

    def _run(self, node: Node, is_certain: bool, more: Sequence[Node] = ()) -> None:
        """Follow a statement. `more` are the words after a redirection, which belong to its last command."""
        parts = node.named_children
        match node.type:
            case "command":
                self._start(node, more)
            case "variable_assignment":
                self._assign(node, is_certain)
            case "declaration_command":
                self._declare(node, is_certain)
            case "unset_command":
                for name in map(_text, parts):
                    self._values[name] = [] if is_certain else [unknown(f"${name}")]
            case "redirected_statement":
                self._redirect(node, is_certain)
            case "list":
                is_conditional = _text(node.children[1]) == "||" or _is_a_question(parts[0])
                self._run(parts[0], is_certain)
                self._run(parts[-1], is_certain and not is_conditional, more)
            case "subshell" | "pipeline" | "command_substitution":
                outer = dict(self._values), set(self._exported)
                for part in parts:
                    self._run(part, is_certain, more if part == parts[-1] else ())
                self._values, self._exported = outer
            case "function_definition":
                outer_flag, self._is_in_function = self._is_in_function, True
                self._run(parts[-1], is_certain=False)
                self._is_in_function = outer_flag
            case _:
                if node.type == "for_statement":
                    self._values.pop(_text(parts[0]), None)
                for part in parts:
                    self._run(part, is_certain and node.type in _SEQUENCES)

    def _start(self, node: Node, more: Sequence[Node]) -> None:
        environment = {name: self._values[name][0] for name in self._exported if self._values.get(name)}
        words: list[str] = []
        for part in (*node.children, *more):
            if part.type == "variable_assignment":
                environment[_text(part.named_children[0])] = " ".join(self._value(part))
            elif not part.type.endswith("_redirect"):
                words += self._fields(part)
        if words[:1] == ["set"]:
            self._exports_all |= any(re.fullmatch(r"-\w*a\w*|allexport", word) for word in words)
        if words:
            unexported = frozenset(name for name, value in self._values.items() if value) - environment.keys()
            line = node.start_point[0] + 1
            self.commands.append(Command(words, environment, line, unexported, self._is_in_function))

    def _redirect(self, node: Node, is_certain: bool) -> None:
        more: list[Node] = []
        for redirect in node.children_by_field_name("redirect"):
            if redirect.type == "heredoc_redirect":
                self.heredocs.append(_text(redirect))
            elif targets := redirect.children_by_field_name("destination"):
                file = _text(targets[0])
                if file.startswith("-") and file != "-":
                    raise _refusal(redirect, "a shell would take a flag here for a file. Remove the `>`")
                if _text(redirect).startswith("<") and file != "/dev/null":
                    raise _refusal(redirect, "`<` reads a file in a shell. Put a value in its place")
                more += targets[1:]
        if body := node.child_by_field_name("body"):
            self._run(body, is_certain, more)

    def _declare(self, node: Node, is_certain: bool) -> None:
        exports = _text(node.children[0]) == "export" or "-x" in map(_text, node.named_children)
        for part in node.named_children:
            if part.type == "variable_assignment":
                name = self._assign(part, is_certain)
            elif part.type == "variable_name":
                name = _text(part)
                self._values.setdefault(name, [unknown(f"${name}")])
            else:  # a quoted assignment, or one that comes from an expansion
                self.commands.append(Command(["export", *self._fields(part)], {}, node.start_point[0] + 1))
                continue
            if exports:
                self._exported.add(name)

    def _assign(self, node: Node, is_certain: bool) -> str:
        name, value = _text(node.named_children[0]), self._value(node)
        if _text(node.children[1]) == "+=":
            before = self._values.get(name, [unknown(f"${name}")])
            is_array = node.named_children[-1].type == "array"
            value = before + value if is_array else ["".join(before + value)]
        self._values[name] = value if is_certain else [unknown(f"${name}")]
        if self._exports_all:
            self._exported.add(name)
        return name

    def _value(self, assignment: Node) -> list[str]:
        value = assignment.child_by_field_name("value")
        if value and value.type == "array":
            items = (item for item in value.named_children if item.type != "comment")
            return [field for item in items for field in self._fields(item)]
        return [self._expanded(value, is_quoted=True).replace(_BREAK, " ") if value else ""]

    def _fields(self, node: Node) -> list[str]:
        fields = self._expanded(node, is_quoted=False).split(_BREAK)
        is_one_string = node.type in ("string", "raw_string") and "[@]" not in _text(node)
        return fields if is_one_string else list(filter(None, fields))

    def _expanded(self, node: Node, is_quoted: bool) -> str:
        text = _text(node)
        match node.type:
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return unknown("a $'...' string") if "\\" in text else text[2:-1]
            case "string":
                return self._double_quoted(node)
            case "concatenation" | "command_name":
                return "".join(self._expanded(part, is_quoted) for part in node.children)
            case kind if kind in _EXPANSIONS or kind == "process_substitution":
                return self._substituted(node, is_quoted)
        return re.sub(r"\\(.)", r"\1", text.replace("\\\n", "")).strip("\n")

    def _double_quoted(self, node: Node) -> str:
        def literal(start: int, end: int) -> str:
            raw = (node.text or b"")[start - node.start_byte : end - node.start_byte].decode()
            return re.sub(r'\\([$`"\\])|\\\n', lambda found: found[1] or "", raw)

        pieces, done = [], node.start_byte + 1
        for part in node.named_children:
            if part.type in _EXPANSIONS:
                pieces += [literal(done, part.start_byte), self._substituted(part, is_quoted=True)]
                done = part.end_byte
        return "".join(pieces) + literal(done, node.end_byte - 1)

    def _substituted(self, node: Node, is_quoted: bool) -> str:
        """Return the value of an expansion. A default doesn't count, as the variable may be set outside."""
        if node.type == "command_substitution":
            self._run(node, is_certain=False)
            return unknown("the output of a command")
        text = _text(node).lstrip()
        space = _text(node).removesuffix(text)  # inside quotes, the parser counts it as the expansion's
        if not (plain := _PLAIN_EXPANSION.fullmatch(text)):
            named = re.match(r"\$\{?[!#]?([\w@*]+)", text)
            return space + unknown(f"${named[1]}" if named else "an expansion")
        name, modifier = plain[1] or plain[2], plain[3] or ""
        values = self._values.get(name)
        if values is None or (not any(values) and modifier[:1] not in ("", "[")):
            return space + unknown(f"${name}")
        if not modifier.startswith("["):
            values = values[:1]
        if is_quoted:
            return space + (_BREAK if modifier == "[@]" else " ").join(values)
        return re.sub(r"\x00[^\x00]*\x00|(\s+)", lambda m: _BREAK if m[1] else m[0], " ".join(values))


def _text(node: Node) -> str:
    return (node.text or b"").decode()


def _first_error(node: Node) -> Node:
    return next((_first_error(child) for child in node.children if child.has_error), node)


def _refusal(node: Node, problem: str) -> InputError:
    """Make an error that gives the line's number, and none of its text, which may hold a secret."""
    line = node.start_point[0] + 1
    return InputError(f"--serve, line {line}: {problem}.", code="input.serve.shell", line=line)


def _is_a_question(node: Node) -> bool:
    """Return whether a statement before `&&` may well fail, unlike one that only sets things up."""
    if node.type == "list":
        return any(map(_is_a_question, node.named_children))
    if node.type in ("variable_assignment", "declaration_command", "unset_command"):
        return False
    return _text(node).split()[0] not in ("cd", "source", ".", "set", "mkdir", "echo", "pip", "ulimit")
