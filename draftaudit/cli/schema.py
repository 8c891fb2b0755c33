"""Print the JSON Schema of a suite file, which gives an editor completion and checks."""

import argparse
import json

from draftaudit.cases.json_schema import suite_schema


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> int:
    print(json.dumps(suite_schema(), indent=1))
    return 0
