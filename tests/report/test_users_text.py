"""Names and messages stay text. Each format is read back by a parser that isn't ours."""

import json
import re
import shlex
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from draftaudit.report import github, text
from draftaudit.report.comparison import compare
from draftaudit.report.files import to_json
from draftaudit.report.junit import to_junit
from draftaudit.report.markdown import to_markdown
from draftaudit.report.model import Report
from draftaudit.report.page import to_html
from draftaudit.report.terminal import Terminal

NAMES = [
    "</title></style><script>x()</script><img src=x> \"a='b' &amp; ]]><!--",
    "a | b\\| *c* _d_ ~~e~~ [f](g) ![h](i) `j` ``` <http://k> http://l $m$ # \\",
    "{{ 7 * 7 }} {% raw %} %s {0} [bold red]x[/] [/none] :smile:",
    "two\nlines\r\n\n# heading\n```\n::warning::x",
    "::error file=a,line=1::b %0A::stop-commands::x ##[group]y ##vso[task]",
    "\x1b[2J\x1b]0;x\x07\x08\x85\u2028\u202e\ufffe",
    '$(echo x) `echo y`; it\'s "$HOME" ../../z *',
    "-硬币 عملة 🎲",
]
FIXED = {"verdict", "status", "expected_failures", "kind", "cause"}


def saying(report, words):
    """The report with `words` in place of all its free text."""

    def replaced(value, key=None):
        if key in FIXED or (key == "law" and isinstance(value, str)):
            return value
        if isinstance(value, dict):
            named = key in ("files", "versions", "applied_by")
            return {words if named else name: replaced(item, name) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [replaced(item) for item in value]
        if key == "rerun":
            return shlex.join(["printf", "%s", words])
        return words if isinstance(value, str) else value

    return Report.model_validate(replaced(report.model_dump() | {"notes": ["a note"]}))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        if tag != "text":  # a chart has as many labels as fit
            self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data


def on_github(report):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(to_markdown(report))


@pytest.fixture(params=NAMES, ids=range(len(NAMES)))
def name(request):
    return request.param


@pytest.mark.parametrize("render", [to_html, on_github])
def test_in_a_page(report, name, render):
    page = Page(render(saying(report, name)))
    assert page.tags == Page(render(saying(report, "plain"))).tags
    assert text.printable(name.split("\n")[0]) in page.text


def test_in_xml_and_json(report, name):
    tests = ElementTree.fromstring(to_junit(saying(report, name)).encode()).iter("testcase")
    assert [test.get("name") for test in tests] == [text.printable(name)] * 7
    assert json.loads(to_json(saying(report, name)))["cases"][0]["name"] == name


def assert_inert(log):
    assert not re.search(r"^\s*::|##(vso)?\[", log, re.MULTILINE)
    assert all(line.isprintable() for line in log.split("\n"))


def test_on_the_terminal(report, name, capsys):
    terminal, spoken = Terminal(), saying(report, name)
    for outcome in (*spoken.cases, *spoken.left_out):
        terminal.finished(name, outcome)
    terminal.conclude(spoken)
    log = capsys.readouterr().out
    assert_inert(log)
    assert f"FAIL {text.for_log(name)}" in log
    assert_inert("\n".join(map(text.for_log, compare(report, spoken))))


def test_in_workflow_commands(report, name, capsys, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    github.publish(saying(report, name))
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 4
    for line in lines:
        command = re.fullmatch(r"::error (?:file=[^,:]*,line=\d+,)?title=[^,:]*::(.*)", line)
        assert_inert(command[1].replace("%0A", "\n"))


def test_in_a_shell(report, name):
    shown = text.explained(saying(report, name).cases[0]).rpartition("  rerun ")[2]
    assert subprocess.run(["bash", "-c", shown], capture_output=True, check=True).stdout == name.encode()


def test_ordinary_text_is_left_alone():
    assert text.for_log("at::native::mm: 硬币 #1 [a]") == "at::native::mm: 硬币 #1 [a]"
