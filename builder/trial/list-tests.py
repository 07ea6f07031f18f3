"""Print the tests of the source tree in the working directory, as autopkgtest's own parser reads them.

The last line of the output is JSON.
"""

import inspect
import json
import sys

sys.path.insert(0, "/usr/share/autopkgtest/lib")

import adtlog
import testdesc

listed: list = []


def note_skip(name: str, verdict: str) -> None:
    listed.append({"name": name, "verdict": verdict})


def list_tests(architecture: str) -> None:
    arguments: list = [".", ["root-on-testbed", "revert-full-system"], architecture]
    if "test_arch_is_foreign" in inspect.signature(testdesc.parse_debian_source).parameters:
        arguments.append(False)
    for test in testdesc.parse_debian_source(*arguments)[0]:
        depends = [item if isinstance(item, str) else " | ".join(item) for item in test.depends]
        listed.append({"name": test.name, "depends": ", ".join(depends), "restrictions": sorted(test.restrictions)})


adtlog.report = note_skip
try:
    list_tests(sys.argv[1])
except testdesc.InvalidControl as problem:
    problem.report()
print("\n" + json.dumps(listed))
