"""Renders a report as JUnit XML, with one test for each case."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from draftaudit.report import text
from draftaudit.report.answers import answer
from draftaudit.report.model import Report


def to_junit(report: Report) -> str:
    """Return XML that has a failure or an error exactly if the run's exit code isn't 0.

    A contradicted case is a failure. One that is inconclusive or couldn't run is an error, and so is whatever
    else makes the audit incomplete. A known failure is skipped, as pytest's expected failures are. The
    attributes are those of junit-10.xsd.
    """
    name, said = text.printable(report.suite), answer(report)
    lead, limits = said.lead, said.limits
    failures = sum(case.contradicted for case in report.cases)
    skipped = [(left.name, left.reason) for left in report.left_out]
    skipped += [(case, "not reached: the run stopped at its first failure") for case in report.not_reached]
    gaps = list(_gaps(report))
    counts = {
        "tests": str(len(gaps) + len(report.cases) + len(skipped)),
        "failures": str(failures),
        "errors": str(len(gaps) + sum(not case.acceptable for case in report.cases) - failures),
        "time": f"{sum(case.seconds for case in report.cases):.3f}",
    }
    root = Element("testsuites", counts, name="draftaudit")
    suite = SubElement(
        root,
        "testsuite",
        counts,
        name=name,
        skipped=str(len(skipped) + sum(case.known for case in report.cases)),
    )
    properties = SubElement(suite, "properties")
    for key, value in {"answer": lead, "alpha": report.alpha, "seed": report.seed, **report.versions}.items():
        SubElement(properties, "property", name=text.printable(key), value=text.printable(str(value)))
    for number, gap in enumerate(gaps, 1):
        test = SubElement(suite, "testcase", name=f"the audit is complete ({number})", classname=name)
        SubElement(test, "error", type="incomplete", message=text.printable(gap))
    for case in report.cases:
        test = SubElement(
            suite, "testcase", name=text.printable(case.name), classname=name, time=f"{case.seconds:.3f}"
        )
        if case.as_expected:
            SubElement(
                test, "system-out"
            ).text = f"{text.explained(case)}\n{text.for_log(text.evidence(case))}"
        elif case.known:
            SubElement(test, "skipped", message=text.printable(f"known failure: {text.summary(case)}"))
        else:
            tag = "failure" if case.contradicted else "error"
            message = text.printable(text.summary(case))
            SubElement(test, tag, type=text.outcome(case), message=message).text = text.explained(case)
        if case.traceback:
            SubElement(test, "system-err").text = "\n".join(map(text.for_log, case.traceback.split("\n")))
    for absent, reason in skipped:
        test = SubElement(suite, "testcase", name=text.printable(absent), classname=name)
        SubElement(test, "skipped", message=text.printable(reason))
    SubElement(suite, "system-out").text = "\n".join(map(text.for_log, (lead, *limits)))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _gaps(report: Report) -> Iterator[str]:
    """Yield each reason, other than a case, that the run isn't green."""
    yield from (text.omission(omission) for omission in report.omissions if omission.cause == "failed")
    if not report.ok and not report.cases:
        yield "Every case was left out, so nothing was audited."
