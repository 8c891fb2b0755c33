"""The JSON Schema, as the jsonschema package reads it."""

from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from draftaudit.cases.json_schema import suite_schema
from draftaudit.storage import DATA

SCHEMA = suite_schema()
VALIDATOR = Draft202012Validator(SCHEMA)
SHIPPED = [DATA / "cases.yaml", *sorted(DATA.glob("audits/**/*.yaml")), *sorted(DATA.glob("toys/*.yaml"))]


def test_it_is_a_schema():
    Draft202012Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_takes_every_shipped_file(path):
    VALIDATOR.validate(yaml.load(path.read_text(), yaml.CSafeLoader))


@pytest.mark.parametrize(
    "keys",
    [
        "trails: 5",
        "trials: many",
        "length: 0",
        "method: blocks",
        "temperature: [1, -1]",
        "window: 129",
        "window: {kind: varying}",
        "target: {rows: [[1.5]]}",
        "proposal: {kind: fixed, rows: [[1]]}",
        "verifier: {package: vllm==1}",
        "expect: {fail: []}",
    ],
)
def test_it_refuses_what_the_loader_does(folder, keys):
    assert VALIDATOR.is_valid(yaml.safe_load(folder.with_case("")))
    assert not VALIDATOR.is_valid(yaml.safe_load(folder.with_case(keys)))
    assert folder.refusal(folder.with_case(keys))


def test_it_has_descriptions_and_defaults_for_completion():
    tolerance = SCHEMA["$defs"]["Case"]["properties"]["tolerance"]
    assert (tolerance["default"], tolerance["description"]) == (
        0.05,
        "The largest bias bound that still passes.",
    )


def test_the_docs_name_every_key():
    page = (Path(__file__).parents[2] / "docs/suites.md").read_text()
    keys = {key for part in (SCHEMA, *SCHEMA["$defs"].values()) for key in part["properties"]}
    assert sorted(key for key in keys if f"`{key}`" not in page) == []
