"""Prints how many test cases passed, failed and were skipped.

The argument is a JUnit report (.xml), or Bazel's build events (.json), which
name the reports of one run.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def bazel_reports(events: Path) -> Iterator[Path]:
    for line in events.read_text(encoding="utf-8").splitlines():
        result = json.loads(line).get("testResult", {})
        for output in result.get("testActionOutput", []):
            if output["name"] == "test.xml":
                yield Path(unquote(urlparse(output["uri"]).path))


def outcome(case: ElementTree.Element) -> str:
    children = {child.tag for child in case}
    if children & {"failure", "error"}:
        return "failed"
    if "skipped" in children or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def main(path: Path) -> None:
    reports = bazel_reports(path) if path.suffix == ".json" else [path]
    counts = Counter(
        outcome(case)
        for report in reports
        for case in ElementTree.parse(report).iter("testcase")
    )
    print(counts["passed"], counts["failed"], counts["skipped"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
