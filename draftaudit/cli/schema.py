"""Print the JSON Schema of a suite file, which gives an editor completion and checks."""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> int:
    from draftaudit.cases.json_schema import suite_schema

    print(json.dumps(suite_schema(), indent=1))
    return 0
