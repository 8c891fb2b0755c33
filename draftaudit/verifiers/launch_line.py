"""Finds the servers that a pasted launch line starts: in a script, a terminal, a container or a manifest.

The text may hold secrets, so no message quotes it. Messages name only lines, flags and variables.
"""

import posixpath
import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from draftaudit.errors import InputError
from draftaudit.verifiers.shell import UNKNOWN, Command, ShellReader, unknown

LONGEST = 100_000  # characters
_PROMPT = re.compile(r"^[ \t]*(\([\w.-]+\) )?(\[?[\w.-]+@[^\n$#]*[$#]|\$) ", re.MULTILINE)
_MANIFEST = re.compile(r"\s*\[\s*[\"']|(^|.*\n)[ \t-]*(args|command|entrypoint):", re.DOTALL)
_OTHER_FORMAT = re.compile(r"^\s*((FROM|ENV|ARG|CMD|ENTRYPOINT)\s|(ExecStart|Environment(File)?)=)", re.M)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SPECULATES = re.compile(r"(^|\s)--(spec|config)")
_CONTAINERS = ("docker", "podman", "nerdctl")
_SWITCHES = re.compile(
    r"-[ditPq]+|--(rm|detach|interactive|tty|privileged|init|read-only|publish-all|quiet|no-healthcheck"
    r"|sig-proxy|oom-kill-disable|replace|disable-content-trust|use-api-socket)"
)
"""The options of `docker run` that take no value."""
_SHELLS = ("sh", "bash", "zsh", "dash", "ash")


class Program(NamedTuple):
    """Says how an engine's server is started."""

    usual: str
    """The words that start it, for messages and for the command that repeats a case."""
    pattern: str
    """Matches the one or two words that come last before its arguments."""
    image: str
    """Matches the name of an image whose entry point is the server."""
    prefixes: tuple[str, ...]
    """Those of the engine's environment variables."""


class Server(NamedTuple):
    """Holds a server's arguments, and the engine's variables that it gets.

    Either may hold `shell.UNKNOWN`.
    """

    words: list[str]
    environment: dict[str, str]


class LaunchLine:
    """Finds the servers that a text starts, and notes what couldn't be told of them."""

    def __init__(self, text: str, program: Program) -> None:
        self._program = program
        self.servers: list[Server] = []
        self.doubts: list[str] = []
        self.notes: list[str] = []
        text = _tidied(text)
        if _MANIFEST.match(text):
            self._read_manifest(text)
        else:
            self._read_script(_without_prompts(text), {})
        if not self.servers and text.lstrip().startswith("# "):  # root's prompt looks like a comment
            self._read_script(_without_prompts(re.sub(r"(?m)^\s*# ", "$ ", text)), {})
        if not self.servers:
            raise InputError(
                f"--serve: this text doesn't start the engine's server. Give the whole line, as in "
                f"`{program.usual} ...`, or a container's manifest with its `args`.",
                code="input.serve.no-server",
            )

    def _read_script(self, text: str, environment: Mapping[str, str]) -> None:
        script = ShellReader(environment).read(text)
        commands: list[Command] = []
        for command in script.commands:
            if not command.words[0].startswith("-"):
                commands.append(command)
            elif commands:
                commands[-1].words.extend(command.words)
                self.notes.append("A line that begins with a flag was joined to the one before it.")
            else:
                raise InputError(
                    f"--serve: flags come before any command. Begin with `{self._program.usual}`.",
                    code="input.serve.no-server",
                )
        for command in commands:
            if not self._read_command(command):
                self._pass_over(command)
        if any(map(self._concerns_the_engine, script.heredocs)):
            self.doubts.append("a here-document holds settings of the engine, and wasn't read.")

    def _read_command(self, command: Command) -> bool:
        """Look for a server among the words, behind whatever wraps it. Return whether there is one."""
        words, environment = command.words, dict(command.environment)
        names = [posixpath.basename(word) for word in words]
        if names[0] in ("echo", "printf", "pkill", "pgrep", "grep"):
            return False
        for place, (word, name) in enumerate(zip(words, names, strict=True)):
            rest, after_env = words[place + 1 :], not {"env", "sudo"}.isdisjoint(names[:place])
            if found := _ASSIGNMENT.fullmatch(word):  # for env or sudo
                environment[found[1]] = found[2]
            elif name == "env" and rest[:1] and rest[0].startswith("-"):
                self.doubts.append("the options of `env` change the server's variables, and weren't read.")
            elif name == "dotenv" or word.startswith("--env-file") or (after_env and UNKNOWN.fullmatch(word)):
                self.doubts.append("a wrapper may set the server's variables. Put them before the command.")
            elif name in _CONTAINERS and "run" in rest[:2]:
                return self._read_container(rest[rest.index("run") + 1 :], command)
            elif rest and re.fullmatch(r"-\w*c", word) and set(names[:place]) & set(_SHELLS):
                if marks := UNKNOWN.fullmatch(rest[0]):
                    self.doubts.append(f"a shell runs {marks[1]}, whose value isn't known.")
                found_before = len(self.servers)
                self._read_script(UNKNOWN.sub(_as_expansion, rest[0]), environment)
                return len(self.servers) > found_before
            elif re.search(
                rf"(^| )({self._program.pattern})$", " ".join(names[max(place - 1, 0) : place + 1])
            ):
                self._add(rest, environment, command)
                return True
        return False

    def _read_container(self, words: list[str], command: Command) -> bool:
        """Read the words after `docker run`. A container gets only the variables that its options give it."""
        environment: dict[str, str] = {}
        entry_point: list[str] = []
        rest = iter(words)
        for word in rest:
            if marks := UNKNOWN.fullmatch(word):
                self.doubts.append(f"{marks[1]} stands among a container's options, and has no known value.")
            if not word.startswith("-"):
                return self._read_image(word, [*entry_point, *rest], environment, command.line)
            if _SWITCHES.fullmatch(word):
                continue
            option, equals, value = word.partition("=")
            if not word.startswith("--") and len(word) > 2:
                option, value = word[:2], word[2:].removeprefix("=")
            elif not equals:
                value = next(rest, "")
            if option in ("-e", "--env"):
                environment |= self._variables([value], command.environment)
            elif option == "--env-file":
                environment = self._variables(self._env_file(value), command.environment) | environment
            elif option == "--entrypoint":
                entry_point = [value]
        return False

    def _read_image(self, image: str, words: list[str], environment: dict[str, str], line: int = 1) -> bool:
        command = Command(words, environment, line)
        if words and self._read_command(command):
            return True
        if re.search(self._program.image, image):
            self._add(words, environment, command)
            return True
        is_a_program = words and re.fullmatch(r"python[\d.]*|\w*sh|.*\.(sh|py)", posixpath.basename(words[0]))
        if is_a_program or not any(map(_SPECULATES.match, words)):
            return False
        self.notes.append(f"The image's entry point is taken to be `{self._program.usual}`.")
        self._add(words, environment, command)
        return True

    def _read_manifest(self, text: str) -> None:
        """Read a JSON list of words, or YAML with containers as Kubernetes or Compose describes them."""
        try:
            documents = list(yaml.load_all(textwrap.dedent(text), yaml.BaseLoader))
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            place = f"--serve, line {mark.line + 1}" if mark else "--serve"
            message = f"{place}: this looks like YAML, and can't be read. Render any template in it first."
            raise InputError(message, code="input.serve.yaml") from None
        if documents and isinstance(documents[0], list) and all(isinstance(w, str) for w in documents[0]):
            documents = [{"command": documents[0]}]
        for container in _containers(documents, set()):
            environment = self._container_variables(container)
            words = [
                word
                for key in ("entrypoint", "command", "args")
                for word in _container_words(container.get(key), environment)
            ]
            if not self._read_image(str(container.get("image", "")), words, environment):
                self._pass_over(Command(words or ["image"], environment, 1))
            elif any(map(container.get, ("envFrom", "env_file", "<<", "extends"))):
                self.doubts.append("a container takes variables from elsewhere. List them in its manifest.")

    def _container_variables(self, container: dict[str, Any]) -> dict[str, str]:
        written = container.get("env") or container.get("environment") or []
        if isinstance(written, dict):
            written = [f"{name}={value}" if value else name for name, value in written.items()]
        entries = []
        for entry in written if isinstance(written, list) else []:
            if isinstance(entry, dict):  # without a value, it comes from elsewhere
                entry = f"{entry.get('name')}={entry['value']}" if "value" in entry else entry.get("name")
            entries.append(_interpolated(str(entry), {}))
        return self._variables(entries, {})

    def _variables(self, entries: list[str], outer: Mapping[str, str]) -> dict[str, str]:
        """Read NAME=VALUE entries. A bare NAME has the value that it has outside the container."""
        variables = {}
        for entry in entries:
            name, equals, value = entry.partition("=")
            if marks := UNKNOWN.search(name):
                self.doubts.append(f"{marks[1]} names a variable of a container, and has no known value.")
            variables[name] = value if equals else outer.get(name, unknown(f"${name}"))
        return variables

    def _env_file(self, path: str) -> list[str]:
        try:
            with Path(path).expanduser().open(encoding="utf-8-sig") as file:
                lines = file.read(LONGEST).splitlines()
        except (OSError, ValueError):
            self.doubts.append("the file of --env-file can't be read. Give its variables with -e.")
            return []
        return [line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")]

    def _add(self, words: list[str], environment: Mapping[str, str], command: Command) -> None:
        prefixes = self._program.prefixes
        own = {name: value for name, value in environment.items() if name.startswith(prefixes)}
        self.servers.append(Server(words, own))
        for name in sorted(command.unexported):
            if name.startswith(prefixes) and name not in own:
                self.doubts.append(f"{name} is set and not exported. Export it, or remove it.")
        if command.is_in_function:
            self.doubts.append("a function starts the server, with variables that depend on its caller.")

    def _pass_over(self, command: Command) -> None:
        """Leave out a command that starts no server, with a doubt if it may bear on one."""
        first, *arguments = command.words
        is_activation = arguments and re.search(r"(activate|conda\.sh)$", arguments[0])
        if first in ("echo", "printf") or is_activation:
            return
        what = f"the command on line {command.line}"
        if first in ("source", ".", "eval", "export") or UNKNOWN.search(first):
            self.doubts.append(f"{what} may set anything, and wasn't read. Put what it sets in its place.")
        elif self._concerns_the_engine(" ".join(command.words)):
            self.doubts.append(f"{what} has settings of the engine, and isn't seen to start its server.")
        else:
            self.notes.append("Commands that start no server were passed over.")

    def _concerns_the_engine(self, text: str) -> bool:
        return "--spec" in text or bool(re.search(rf"\b({'|'.join(self._program.prefixes)})", text))


def _tidied(text: str) -> str:
    """Undo what copying does to a script, or refuse the text."""
    if len(text) > LONGEST or re.search(r"[\x00\x01]", text):
        raise InputError(f"--serve takes text of at most {LONGEST:,} characters.", code="input.too-large")
    if re.search(r"(^|\s)[‘’“”–—]", text):  # noqa: RUF001
        message = "--serve: this text has typographic quotes or dashes. Write them as ', \" and --."
        raise InputError(message, code="input.serve.typography")
    if _OTHER_FORMAT.search(text) and not _MANIFEST.match(text):
        raise InputError(
            "--serve doesn't read a Dockerfile or a systemd unit. Give its command as a shell's line, "
            "with each of its variables before it as NAME=VALUE.",
            code="input.serve.format",
        )
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\xa0", " ")
    text = re.sub(r"\\[ \t]+\n", "\\\\\n", text)
    return re.sub(r"(?<=[ \t])\\[ \t]+", "", text)  # lines that were continued, and then pasted as one


def _without_prompts(text: str) -> str:
    """Remove a terminal's prompts. Without a first prompt, `>` is a second one only before a flag."""
    bare, prompts = _PROMPT.subn("", text)
    return re.sub(r"(?m)^> " if prompts else r"(?m)^> +(?=-)", "", bare)


def _as_expansion(mark: re.Match[str]) -> str:
    """Write an unknown value so that an inner shell finds it unknown too."""
    return f"${{{mark[1][1:]}}}" if re.fullmatch(r"\$\w+", mark[1]) else "$(:)"


def _containers(node: Any, seen: set[int]) -> Iterator[dict[str, Any]]:
    if id(node) in seen or not isinstance(node, dict | list):
        return
    seen.add(id(node))
    if isinstance(node, dict) and isinstance(node.get("<<"), dict):  # its command may come from an anchor
        node = node["<<"] | node
    if isinstance(node, dict) and node.keys() & {"args", "command", "entrypoint"}:
        yield node
        return
    for child in node.values() if isinstance(node, dict) else node:
        yield from _containers(child, seen)


def _container_words(written: Any, environment: Mapping[str, str]) -> list[str]:
    if isinstance(written, str):  # Compose splits it as a shell would
        commands = ShellReader({}).read(written.replace("\\\n", " ").replace("\n", " ")).commands
        return [word for command in commands for word in command.words]
    if not all(isinstance(word, str) for word in written or ()):
        message = "--serve: a container's argument isn't a string. Put JSON in single quotes."
        raise InputError(message, code="input.serve.yaml")
    return [_interpolated(word, environment) for word in written or ()]


def _interpolated(word: str, environment: Mapping[str, str]) -> str:
    """Expand Kubernetes' $(NAME), and mark what only Compose or a template could expand."""
    word = re.sub(r"\$\((\w+)\)", lambda found: environment.get(found[1], unknown(f"${found[1]}")), word)
    word = re.sub(r"\{\{.*?\}\}", unknown("a template"), word)
    if re.search(r"\s", word) and not word.lstrip().startswith("{"):  # a script, which its shell expands
        return word
    return re.sub(r"(?<!\x00)\$\{?(\w+)([^}]*\})?", lambda found: unknown(f"${found[1]}"), word)
