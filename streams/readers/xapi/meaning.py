"""What a statement says that a learner did. The verb alone says little: the object decides."""

from collections.abc import Callable
from typing import Any

from streams.readers.outcomes import Skipped
from streams.readers.xapi.statements import Result, Score, Statement

_FINISHING_VERBS = {"completed", "complete", "passed", "satisfied", "mastered", "finished"}
_UNDOING_VERBS = {"uncompleted", "forfeited"}
# Other verbs, such as `progressed` and `terminated`, carry a running or a repeated score.
_GRADING_VERBS = {"answered", "responded", "evaluated", "scored", "graded", "earned"}
_GRADING_VERBS |= {"passed", "failed", "completed", "mastered"}
_SUCCESS_BY_VERB = {"passed": True, "mastered": True, "failed": False}

_QUESTIONS = {"cmi.interaction", "interaction", "question", "review#slot"}
_LESSONS = {"lesson", "module", "unit"}
_RECORDINGS = {"video", "audio", "media"}
# Moodle's objects for one sitting of an activity. The activity is the first parent.
_SITTINGS = {"attempt", "submission", "lesson-session", "scorm-content-object"}
_VIDEO_PROGRESS = "https://w3id.org/xapi/video/extensions/progress"
_OPEN_EDX_PROBLEM = "+type@problem+block@"

_NOT_AN_OUTCOME = Skipped("not a completion, a score or a finished view")
_COURSE_UNFINISHED = Skipped("about a course, but does not finish it")
_PLAYER_EVENT = Skipped("a media player event")
_UNGRADED = Skipped("an answer with no grade")
_PART_OF_ANSWER = Skipped("part of an answer that is counted whole")
_SENT_TWICE = Skipped("an Open edX submission that is counted when evaluated")
_UNKNOWN_ACTIVITY = Skipped("finishes an activity that has no type and is not in the catalogue")

Meaning = dict[str, Any] | Skipped
"""An event's type and its fields, apart from who and when."""


def meanings_of(statement: Statement, is_training: Callable[[str], bool]) -> list[Meaning]:
    """One meaning, except that a lesson which is itself a training can end with a score too."""
    is_cmi5 = statement.is_cmi5_defined or statement.is_in_cmi5_session
    is_lesson = statement.object.kind in _LESSONS and not is_cmi5
    if is_lesson and statement.verb.word not in _UNDOING_VERBS and is_training(statement.object.id):
        return _catalogued_lesson(statement)
    return [_meaning(statement, is_training)]


def _catalogued_lesson(statement: Statement) -> list[Meaning]:
    verb, lesson_id = statement.verb.word, statement.object.id
    result = statement.result or Result()
    # Under the SCORM profile `terminated` repeats the status at each visit, and brings the score.
    is_summary = verb == "terminated" and statement.follows_scorm_profile
    meanings: list[Meaning] = []
    if _finishes(verb, result) and verb != "failed" and not is_summary:
        meanings.append({"type": "training.completed", "training_id": lesson_id})
    has_score = result.score is not None and result.score.fraction is not None
    if verb in _SUCCESS_BY_VERB or (has_score and (verb in _GRADING_VERBS or is_summary)):
        meanings.append(_grade(verb, lesson_id, result))
    return meanings or [_NOT_AN_OUTCOME]


def _meaning(statement: Statement, is_training: Callable[[str], bool]) -> Meaning:
    verb, kind = statement.verb.word, statement.object.kind
    result = statement.result or Result()
    is_cmi5 = statement.is_cmi5_defined
    activity_id = _publisher_id(statement, is_training) if is_cmi5 else statement.object.id

    if verb in _UNDOING_VERBS:
        return {"type": "event.retracted", "training_id": activity_id}
    if kind in _QUESTIONS:
        return _answer(statement, activity_id, result)
    # Under cmi5 only the LMS finishes a course, whatever type a unit gives itself.
    in_unit = verb != "satisfied" if is_cmi5 else statement.is_in_cmi5_session
    if not in_unit and (kind == "course" or (not kind and is_training(activity_id))):
        return _course(statement, activity_id, result)
    if kind in _RECORDINGS:
        return _recording(verb, activity_id, result)

    if kind in _SITTINGS and (parents := statement.related("parent")):
        activity_id = parents[0].id
    has_score = result.score is not None and result.score.fraction is not None
    if verb in _SUCCESS_BY_VERB or (verb in _GRADING_VERBS and has_score):
        return _grade(verb, activity_id, result)
    # Moodle's SCORM module says `completed` of unfinished attempts, so the verb is not enough.
    if result.completion and (is_cmi5 or (kind and not in_unit)):
        return {"type": "resource.viewed", "training_id": activity_id, "fraction": 1.0}
    if not kind and not in_unit and _finishes(verb, result):
        return _UNKNOWN_ACTIVITY
    return _NOT_AN_OUTCOME


def _publisher_id(statement: Statement, is_training: Callable[[str], bool]) -> str:
    """A cmi5 LMS makes up the object's id, and keeps the catalogue's in `grouping`."""
    kind = statement.object.kind
    best = min(
        statement.related("grouping"),
        key=lambda group: (group.kind not in (kind, ""), not is_training(group.id), not group.kind),
        default=statement.object,
    )
    return best.id


def _finishes(verb: str, result: Result) -> bool:
    if result.success is False or result.completion is False:
        return False
    return verb in _FINISHING_VERBS or result.completion is True


def _course(statement: Statement, course_id: str, result: Result) -> Meaning:
    verb = statement.verb.word
    if verb == "failed":
        # Open edX means that a grade fell back below the pass mark. Others mean one attempt.
        is_undone = statement.is_from_open_edx
        return (
            {"type": "event.retracted", "training_id": course_id}
            if is_undone
            else _COURSE_UNFINISHED
        )
    if _finishes(verb, result):
        return {"type": "training.completed", "training_id": course_id}
    return _COURSE_UNFINISHED


def _recording(verb: str, recording_id: str, result: Result) -> Meaning:
    if verb not in _FINISHING_VERBS:
        return _PLAYER_EVENT
    progress = (result.extensions or {}).get(_VIDEO_PROGRESS)
    fraction = progress if isinstance(progress, float) and 0 < progress < 1 else 1.0
    return {"type": "resource.viewed", "training_id": recording_id, "fraction": fraction}


def _answer(statement: Statement, question_id: str, result: Result) -> Meaning:
    verb = statement.verb.word
    if verb not in _GRADING_VERBS and verb != "attempted":
        return _NOT_AN_OUTCOME
    if any(parent.object_type == "GroupActivity" for parent in statement.related("parent")):
        return _PART_OF_ANSWER
    grade = _grade(verb, question_id, result)
    if verb == "attempted" and _OPEN_EDX_PROBLEM in question_id and grade is not _UNGRADED:
        return _SENT_TWICE
    return grade


def _grade(verb: str, question_id: str, result: Result) -> Meaning:
    score = result.score or Score()
    passed = _SUCCESS_BY_VERB.get(verb) if result.success is None else result.success
    fraction = score.fraction
    if score.is_out_of_nothing or (fraction is None and passed is None):
        return _UNGRADED
    if passed and fraction == 0 and score.raw is not None and verb not in _SUCCESS_BY_VERB:
        passed = False  # Moodle reports success for any mark where no pass mark is set.
    grade: dict[str, Any] = {"type": "assessment.result", "question_id": question_id}
    grade["score"] = float(bool(passed)) if fraction is None else fraction
    return grade if passed is None else grade | {"passed": passed}
