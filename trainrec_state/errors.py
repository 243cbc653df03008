class TrainrecError(Exception):
    """A problem that the user can fix. Its text is one line that says where and why."""


class NotFound(TrainrecError):
    """The state holds no such learner, training, project or role."""


class UnknownLearner(NotFound):
    """No event names the learner, or they were erased."""
