"""A report as JUnit XML, with one test per case."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from draftaudit.report import text
from draftaudit.report.model import Report


def to_junit(report: Report) -> str:
    """A contradicted case is a failure. One that is inconclusive or couldn't run is an error."""
    name = text.printable(report.suite)
    failures = sum(case.contradicted for case in report.cases)
    counts = {
        "tests": str(len(report.cases) + len(report.left_out)),
        "failures": str(failures),
        "errors": str(sum(not case.as_expected for case in report.cases) - failures),
        "skipped": str(len(report.left_out)),
        "time": f"{sum(case.seconds for case in report.cases):.3f}",
    }
    root = Element("testsuites", counts, name="draftaudit")
    suite = SubElement(root, "testsuite", counts, name=name)
    properties = SubElement(suite, "properties")
    for key, value in {"alpha": report.alpha, "seed": report.seed, **report.versions}.items():
        SubElement(properties, "property", name=text.printable(key), value=text.printable(str(value)))
    for case in report.cases:
        test = SubElement(
            suite,
            "testcase",
            name=text.printable(case.name),
            classname=name,
            time=f"{case.seconds:.3f}",
            file=text.printable(case.suite_file),
            line=str(case.suite_line),
        )
        if case.as_expected:
            SubElement(
                test, "system-out"
            ).text = f"{text.explained(case)}\n{text.for_log(text.evidence(case))}"
        else:
            tag = "failure" if case.contradicted else "error"
            message = text.printable(text.summary(case))
            SubElement(test, tag, type=text.outcome(case), message=message).text = text.explained(case)
    for left in report.left_out:
        test = SubElement(suite, "testcase", name=text.printable(left.name), classname=name)
        SubElement(test, "skipped", message=text.printable(left.reason))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
