"""A company small enough to check by eye."""

from tests.sample_events import answered, completed, crowd, deactivated, event, history, joined

MARKUP = '<img src=x onerror="document.title=1">'
ODD_TRAINING = "https://lms.example/course/view.php?id=7&x={y}#z"
ODD_LEARNER = "Zoë 山田 @ https://lms.example/a%2Fb"


def training(name, **fields):
    return event("training.upserted", 0, training_id=name, **fields)


def project(name, **fields):
    return event("project.upserted", 0, project_id=name, **fields)


EVENTS = [
    training("java1", title="Java Basics", group="Java", skills=["Java"], url="https://x.example"),
    training("java2", title="Java in Depth", group="Java", skills=["Java"]),
    training("sql1", title="Requêtes SQL", group="Data", skills=["SQL"]),
    training("sql2", title="データベース設計", group="Data"),
    training("safety", title="Safety", group="Compliance", valid_for_days=30),
    training("ethics", title="Ethics", group="Compliance"),
    training(ODD_TRAINING, title=MARKUP, group=MARKUP, skills=[MARKUP], url="javascript:void(0)"),
    project("shop", groups=["Java", "Data"], mandatory=["safety"]),
    project("bank", mandatory=["ethics"]),
    project(MARKUP, groups=[MARKUP], mandatory=[ODD_TRAINING]),
    *crowd("shop", 4, ["java1", "java2", "sql1"], "shop"),
    *crowd("other", 25, ["java1", "sql1", "sql2"]),
    *crowd("leaver", 1, ["java1"], "shop"),
    deactivated("leaver0", 5),
    joined("mover", "bank", 0, role="Developer"),
    completed("mover", "java1", 1),
    joined("mover", "shop", 2, ended_project_id="bank"),
    completed("shop0", "safety", 3),
    *[answered(f"shop{n}", f"q{q}", 0, 4 + q, skills=["SQL"]) for n in range(3) for q in range(6)],
    *[answered(f"shop{n}", f"j{q}", 1, 4 + q, skills=["Java"]) for n in range(3) for q in range(6)],
    answered("shop3", "r1", 0, 4, skills=["Rust"]),
    joined(ODD_LEARNER, MARKUP, 0, role=MARKUP),
    *history(ODD_LEARNER, ["java1", ODD_TRAINING], 1),
    answered(ODD_LEARNER, MARKUP, 1, 2, skills=[MARKUP]),
    event("goal.set", 3, learner_id=ODD_LEARNER, skills=[MARKUP]),
]
