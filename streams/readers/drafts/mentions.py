"""The names, addresses and titles that a report gives in passing."""

from streams.readers.drafts.people import attributes_of, full_name
from streams.readers.drafts.table import Fields, OpenTable
from streams.readers.kinds import ALLOCATIONS, COMPLETIONS


class Mentions:
    """Drafts one profile for each person and one title for each training, not one a row."""

    def __init__(self, table: OpenTable) -> None:
        layout, self._table = table.layout, table
        columns = {"name", "first_name", "last_name", "email", "title"} & layout.columns.keys()
        is_report = layout.kind in (COMPLETIONS, ALLOCATIONS)
        self.is_needed = is_report and bool(columns or layout.attributes)
        self._learners: set[str] = set()
        self._trainings: set[str] = set()

    def new_in(self, values: Fields) -> list[Fields]:
        drafts = []
        training_id, learner_id = values.get("training_id"), values.get("learner_id")
        if training_id and training_id not in self._trainings and "title" in values:
            self._trainings.add(training_id)
            title = {"training_id": training_id, "title": values["title"], "fields": ["title"]}
            drafts.append({"type": "training.upserted", **title})
        if learner_id and learner_id not in self._learners and (profile := _profile(values)):
            self._learners.add(learner_id)
            drafts.append({"type": "learner.upserted", "learner_id": learner_id, **profile})
        return [draft | {"at": self._table.stamp(), "fallback": True} for draft in drafts]


def _profile(values: Fields) -> Fields:
    given = {"name": full_name(values), "email": values.get("email")}
    profile: Fields = {field: value for field, value in given.items() if value}
    attributes = attributes_of(values)
    if not attributes and profile in ({}, {"email": values["learner_id"]}):
        return {}
    profile["fields"] = [*profile, *(f"attributes.{key}" for key in attributes)]
    return profile | ({"attributes": attributes} if attributes else {})
