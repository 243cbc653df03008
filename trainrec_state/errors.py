class TrainrecError(Exception):
    """A problem that the user can fix. Its text is one line that says where and why."""


class UnknownLearner(TrainrecError):
    """No event names the learner, or they were erased."""
