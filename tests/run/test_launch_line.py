"""A pasted launch line is read as a shell would read it, or the reader says that it can't."""

import json
import shlex
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from draftaudit.errors import InputError
from draftaudit.verifiers.launch_line import LaunchLine, Program, Server
from draftaudit.verifiers.shell import unknown

PROGRAM = Program("vllm serve", r"vllm serve|\S*api_server", "vllm-openai", ("VLLM_",))
WORDS = ["m", "-tp", "2", "--speculative-config", '{"a": 1}']
LINE = """m -tp 2 --speculative-config '{"a": 1}'"""
MANIFEST = """
    containers:
      - image: registry.example/llm:1
        env: [{name: VLLM_X, value: "1"}, {name: TP, value: "2"}, {name: HF_TOKEN, valueFrom: {}}]
        args: [m, -tp, $(TP), --speculative-config, '{"a": 1}']
"""


@pytest.mark.parametrize(
    "script",
    [
        """export VLLM_X=0 K=3; VLLM_Y="a $K" vllm serve m --k $K '{"a": "$K"}' "{\\"k\\": ${K}}" a\\ b """,
        """A="--x  1"; B=(--y "2 3"); B+=(--z); vllm serve $A "$A" "${B[@]}" pre$A "" --q="$A $A" """,
        """VLLM_X=1; export VLLM_X; vllm serve a 2>&1 > /dev/stdout b \\\n  c # d\nexport VLLM_Y=1""",
        """export VLLM_X=1 VLLM_Y=2; (export VLLM_Z=3); unset VLLM_Y && env VLLM_W=4 vllm serve | cat""",
        """export VLLM_X=1; bash -c "VLLM_Y=$VLLM_X vllm serve 'a b' --k=v==" """,
    ],
)
def test_a_server_gets_what_bash_gives_it(script, tmp_path):
    shown = "[sys.argv[2:], {k: v for k, v in os.environ.items() if k.startswith('VLLM_')}]"
    (tmp_path / "vllm").write_text(
        f"#!{sys.executable} -IS\nimport json, os, sys\nprint(json.dumps({shown}))"
    )
    (tmp_path / "vllm").chmod(0o700)
    ran = subprocess.run(
        ["bash", "-c", script], env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, capture_output=True
    )
    assert LaunchLine(script, PROGRAM).servers == [Server(*json.loads(ran.stdout))]


@pytest.mark.parametrize(
    "pasted",
    [
        f"\ufeff# prod\r\nHF_TOKEN=abc VLLM_X=1 vllm serve \\ \r\n {LINE} > log 2>&1 &",
        """$ VLLM_X=1 vllm serve m \\\n> -tp 2 \\\n> --speculative-config '{"a": 1}'""",
        f"(venv) me@host:~$ export VLLM_X=1\n(venv) me@host:~$ vllm serve {LINE}",
        f"# VLLM_X=1 vllm serve {LINE}",
        """VLLM_X=1 uv run vllm serve m\n\n  -tp 2\n  --speculative-config '{"a": 1}' | tee log""",
        """VLLM_X=1 python -m vllm.api_server m \\   -tp 2 \\  --speculative-config '{"a": 1}'""",
        f"VLLM_Y=1 docker run --rm -it --name vllm-openai --gpus all -e VLLM_X=1 vllm/vllm-openai:v1 {LINE}",
        f"export VLLM_X=1; sudo docker run -eVLLM_X --env=KEY=abc== registry.example/llm:1 {LINE}",
        f"docker run --entrypoint bash -e VLLM_X=1 image -c {shlex.quote(f'vllm serve {LINE}')}",
        json.dumps(["env", "VLLM_X=1", "vllm", "serve", *WORDS]),
        MANIFEST,
        f"llm:\n  image: vllm/vllm-openai\n  environment: {{VLLM_X: 1}}\n  command: >\n    {LINE}",
    ],
)
def test_each_way_of_writing_a_launch_gives_the_same_server(pasted):
    line = LaunchLine(pasted, PROGRAM)
    assert (line.servers, line.doubts) == ([Server(WORDS, {"VLLM_X": "1"})], [])


def test_every_server_of_a_script_is_found():
    line = LaunchLine("vllm serve a &\nexport VLLM_X=1\nvllm serve b &\nwait", PROGRAM)
    assert line.servers == [Server(["a"], {}), Server(["b"], {"VLLM_X": "1"})]


def test_what_only_a_shell_could_expand_is_marked():
    script = 'if true; then K=1; fi; VLLM_X=${V2:-0} vllm serve $EXTRA --k="$K" $(cat flags)'
    words = [unknown("$EXTRA"), f"--k={unknown('$K')}", unknown("the output of a command")]
    assert LaunchLine(script, PROGRAM).servers == [Server(words, {"VLLM_X": unknown("$V2")})]


@pytest.mark.parametrize(
    "pasted",
    [
        "source prod.env; vllm serve m",
        "env $(cat prod.env) vllm serve m",
        "uv run --env-file prod.env vllm serve m",
        "a:\n  <<: {env_file: prod.env}\n  image: vllm/vllm-openai\n  command: m",
        "x: &b\n  image: vllm/vllm-openai\n  command: m\na: {<<: *b, environment: [VLLM_X=1]}",
        "export $(cat prod.env); vllm serve m",
        "VLLM_X=1\nvllm serve m",
        "VLLM_X: 1\nvllm serve m",
        "docker run --env-file absent.env vllm/vllm-openai m",
        "docker run $OPTIONS vllm/vllm-openai m --speculative-config x",
        "vllm serve m; tmux new 'vllm serve other --speculative-config x'",
        "start() { vllm serve m; }; VLLM_X=1 start",
        f"{MANIFEST}        envFrom: [{{secretRef: {{name: prod}}}}]",
    ],
)
def test_what_cannot_be_followed_is_in_doubt(pasted):
    assert LaunchLine(pasted, PROGRAM).doubts


@pytest.mark.parametrize(
    ("pasted", "code"),
    [
        ("vllm serve 'SECRET", "shell"),
        ("vllm serve <SECRET> --x 1", "shell"),
        ("vllm serve SECRET > --lossy", "shell"),
        ("vllm serve SECRET \u2013tp 2", "typography"),
        ("ENV HF_TOKEN SECRET\nCMD vllm serve m", "format"),
        ("args: [SECRET", "yaml"),
        ('["python", "--api-key", "SECRET"]', "no-server"),
    ],
)
def test_a_refusal_does_not_quote_the_line(pasted, code):
    with pytest.raises(InputError) as raised:
        LaunchLine(pasted, PROGRAM)
    assert raised.value.code == f"input.serve.{code}" and "SECRET" not in str(raised.value)


PIECES = ["vllm serve", "docker run", "bash -c", "export", "A=", "args:", "-e", *"a -\\'\"#;&|<>$(){}[]\n"]


@given(st.lists(st.sampled_from([*PIECES, " ", " "])).map("".join))
@settings(derandomize=True, deadline=None, max_examples=300)
def test_any_text_is_read_or_refused(text):
    with suppress(InputError):
        assert LaunchLine(text, PROGRAM).servers
