"""Checks the xAPI reader against real statements and the reading that each should get.

    python benchmarks/xapi_readings.py --data DIR

DIR holds the statements and `expected.jsonl`, with one row per statement in file order.
"""

import argparse
import json
import sys
from collections import Counter
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from streams.admission import Rejected
from streams.readers import ReadOptions, Skipped
from streams.readers.xapi import read_statement

# Any other kind, such as an enrolment, must give no event.
EVENT_OF_KIND = {
    "course_completed": "training.completed",
    "assessment_result": "assessment.result",
    "question_answered": "assessment.result",
    "module_completed": "resource.viewed",
    "video_completed": "resource.viewed",
    "course_failed": "event.retracted",
    "retraction": "event.retracted",
}
Row = dict[str, Any]


def load_statements(path: Path) -> list[Row]:
    content = json.loads(path.read_text(encoding="utf-8"))
    common = path.with_name("_common_statement.json")
    base = json.loads(common.read_text(encoding="utf-8")) if common.exists() else {}
    return [base | one for one in (content if isinstance(content, list) else [content])]


def expected_fields(row: Row, statement: Row) -> Row:
    event_type = EVENT_OF_KIND[row["kind"]]
    fields = {"type": event_type, "learner_id": row["learner"]}
    if row["object"].startswith("statement "):
        fields["event_id"] = row["object"].removeprefix("statement ")
    elif event_type == "assessment.result":
        success = statement["result"].get("success")
        score = float(success) if row["score"] is None else row["score"]
        fields |= {"question_id": row["object"], "score": score, "passed": success}
    else:
        fields["training_id"] = row["object"]
    if time := row["time"] or statement.get("timestamp"):
        fields["at"] = datetime.fromisoformat(time)
    return fields | ({"id": statement["id"]} if "id" in statement else {})


def judge(row: Row, statement: Row) -> str:
    needs_catalogue = "only if the catalogue says so" in row["note"]
    options = ReadOptions(is_training=lambda one: needs_catalogue and one == row["object"])
    try:
        reading = read_statement(statement, options)
    except Rejected as error:
        return f"WRONG: rejected: {error}"
    if row["kind"] not in EVENT_OF_KIND:
        return "skipped, as it should be" if isinstance(reading, Skipped) else f"WRONG: {reading}"
    if "do not double count" in row["note"] or "count one of the two" in row["note"]:
        is_skipped = isinstance(reading, Skipped)
        return "counted through another statement" if is_skipped else "WRONG: counted twice"
    if isinstance(reading, Skipped) or len(reading) != 1:
        return f"WRONG: {reading}"
    fields = reading[0].model_dump()
    if "score" in fields:
        fields["score"] = round(fields["score"], 4)
    for name, value in expected_fields(row, statement).items():
        if fields.get(name) != value:
            return f"WRONG: {name} is {fields.get(name)!r}, not {value!r}"
    return "read as the right event"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    data = parser.parse_args().data
    rows = map(json.loads, (data / "expected.jsonl").read_text(encoding="utf-8").splitlines())
    verdicts: Counter[str] = Counter()
    for file, expected in groupby(rows, key=lambda row: row["file"]):
        for row, statement in zip(expected, load_statements(data / file), strict=True):
            verdict = judge(row, statement)
            if verdict.startswith("WRONG"):
                print(f"{file}: {verdict}")
            verdicts[verdict.partition(":")[0]] += 1
    for verdict, count in verdicts.most_common():
        print(f"{count:4} of {verdicts.total()} {verdict}")
    sys.exit(1 if verdicts["WRONG"] else 0)


if __name__ == "__main__":
    main()
