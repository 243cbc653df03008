"""What the words in a status column mean."""

import re
import unicodedata
from enum import StrEnum
from functools import lru_cache


class Progress(StrEnum):
    """How far a report's row says that a learner is."""

    COMPLETED = "completed"
    EXEMPT = "exempt"
    STARTED = "started"
    FAILED = "failed"
    UNFINISHED = "unfinished"
    """Not started, withdrawn, or otherwise known to be no completion."""
    UNKNOWN = "unknown"
    MODULE = "module"
    """The row is about a part of the training, and says nothing of the whole."""


def _words(text: str) -> list[str]:
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+|[✓✔]", bare.casefold())


def _phrases(listed: str) -> set[str]:
    return {"".join(_words(phrase)) for phrase in listed.split(",")}


_YES = "yes, y, true, oui, ja, sí, vrai, wahr, ✓, ✔"
_NO = "no, n, false, non, nein, faux, falsch"
_PHRASES = {
    Progress.COMPLETED: "completed, complete, passed, pass, finished, done, attended, successful, "
    "satisfied, certified, achieved, equivalent, completed passed, complete pass, terminé, "
    "terminée, achevé, réussi, validé, abgeschlossen, bestanden, completado, finalizado, aprobado, "
    "completato, concluído, voltooid, afgerond, completed achieved pass grade, "
    f"{_YES}",
    Progress.EXEMPT: "exempt, exempted, exemption, waived, waiver, dispensé, befreit",
    Progress.STARTED: "in progress, started, under way, ongoing, enrolled, registered, subscribed, "
    "booked, attending, partially completed, partially complete, en cours, inscrit, "
    "in Bearbeitung, begonnen, angemeldet, en curso, en progreso, in corso, em andamento",
    Progress.FAILED: "failed, fail, not passed, did not pass, unsuccessful, no show, absent, "
    "did not attend, not attended, completed failed, complete fail, échoué, échec, "
    "nicht bestanden, completed did not achieve pass grade",
    Progress.UNFINISHED: "not started, not yet started, not attempted, not completed, "
    "not complete, incomplete, uncompleted, unfinished, withdrawn, cancelled, canceled, dropped, "
    "unenrolled, not enrolled, denied, waitlisted, waiting list, assigned, pending, approved, "
    "pending approval, pending evaluation, pending prerequisite, overdue, past due, never, "
    "non commencé, non terminé, pas terminé, nicht begonnen, nicht gestartet, "
    f"nicht abgeschlossen, no iniciado, {_NO}",
}
_PROGRESS = {phrase: meaning for meaning, listed in _PHRASES.items() for phrase in _phrases(listed)}
# Only these may stand beside a known phrase: any other word could be its "not" or its "pending".
_QUALIFIERS = re.compile(
    r"\b(online|offline|classroom|course|training|item|ilt|vilt|wbt|elearning|e learning|scorm|"
    r"external|virtual|late|on time|early|successfully|manually|fully|via rpl|equivalent|"
    r"past due|overdue|with distinction|with credit|for credit|by admin)\b"
)

_IN_USE = _phrases(
    "active, actif, aktiv, activo, a, current, employed, published, live, available, enabled, "
    "open, visible, scheduled, on leave, leave, "
    "leave of absence, paid leave, unpaid leave, active external"
)
_OUT_OF_USE = _phrases(
    "inactive, inactif, inaktiv, inactivo, archived, archive, archivé, archiviert, retired, "
    "deleted, disabled, deactivated, suspended, terminated, left, leaver, former, resigned, "
    "separated, deceased, withdrawn, draft, unpublished, hidden, obsolete, discontinued, "
    "deprecated, expired, cancelled, canceled, closed, under maintenance, not current, "
    "inactive external"
)
_FLAGS = dict.fromkeys(_phrases(f"{_YES}, 1, t, on, x"), True)
_FLAGS |= dict.fromkeys(_phrases(f"{_NO}, 0, f, off"), False)
_NEGATIVE_HEADER = re.compile(r"retired|archived|terminated|inactive|deactivated|suspended")


@lru_cache(maxsize=1024)
def progress_of(status: str) -> Progress:
    words = _words(status[:100])
    bare = _QUALIFIERS.sub("", " ".join(words)).replace(" ", "")
    return _PROGRESS.get("".join(words)) or _PROGRESS.get(bare, Progress.UNKNOWN)


@lru_cache(maxsize=1024)
def flag_of(text: str) -> bool | None:
    return _FLAGS.get("".join(_words(text[:100].removesuffix(".0"))))


@lru_cache(maxsize=1024)
def is_out_of_use(status: str, header: str = "") -> bool | None:
    """Whether a person has left or a training is retired. The header says what a yes means."""
    phrase = "".join(_words(status[:100]))
    if phrase in _IN_USE or phrase in _OUT_OF_USE:
        return phrase in _OUT_OF_USE
    flag = flag_of(status) if header else None
    return None if flag is None else flag == bool(_NEGATIVE_HEADER.search(header.casefold()))
