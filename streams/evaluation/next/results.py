"""What an evaluation finds. `--json` prints a `Report` as it is."""

from datetime import date

import msgspec

from streams.evaluation.next.returns import AWAY_DAYS, YOUNG_DAYS

SHORT_HISTORY = 2
SLICES = {
    "all": "All",
    "short_history": f"At most {SHORT_HISTORY} trainings so far",
    "after_project_change": "Just after a project change",
}
RETURN_SLICES = {
    "all": "All returns",
    "away": f"Back after {AWAY_DAYS} days or more",
    "young": f"To a training under {YOUNG_DAYS} days old",
    "first_time": "First-time learners",
}


class Estimate(msgspec.Struct, frozen=True):
    """A figure and its 95% confidence interval."""

    value: float
    low: float
    high: float


class Scores(msgspec.Struct):
    tested: int
    hit_rate: Estimate
    relaxed_hit_rate: Estimate
    ndcg: Estimate
    coverage: Estimate
    # The best method's hit rate less this one's, on the same questions.
    behind_best: Estimate


class MethodResult(msgspec.Struct):
    """`slices` lacks those that hold no question. Times are CPU time."""

    method: str
    slices: dict[str, Scores]
    fit_seconds: float
    microseconds_per_list: float

    @property
    def overall(self) -> Scores:
        return self.slices["all"]


class Comparison(msgspec.Struct):
    """Methods on the same questions, best first."""

    methods: list[MethodResult]
    replaceable_pairs: int

    @property
    def tested(self) -> int:
        return self.methods[0].overall.tested


class ReturnScores(msgspec.Struct):
    tested: int
    hit_rate: Estimate
    # The share of the learner's next completions that were offered.
    ahead: Estimate
    coverage: Estimate
    # This hit rate less trending's, on the same questions.
    over_trending: Estimate


class Offering(msgspec.Struct):
    """What a method offered in one channel: `list` or `path` by query, `sent` or `sent_path`."""

    method: str
    channel: str
    slices: dict[str, ReturnScores]

    @property
    def overall(self) -> ReturnScores:
        return self.slices["all"]


class Returning(msgspec.Struct):
    """The served method's list comes first, and trending last."""

    cut: date
    days: int
    offerings: list[Offering]

    def offering(self, method: str, channel: str = "list") -> Offering:
        return next(one for one in self.offerings if (one.method, one.channel) == (method, channel))


class Independence(msgspec.Struct):
    """`table[project changed][group changed]`. With an empty row or column there is no test."""

    table: list[list[int]]
    chi_squared: float | None = None
    p_value: float | None = None
    odds_ratio: Estimate | None = None


class Report(msgspec.Struct):
    """`horizons` lacks those at which no test learner has enough completions.

    There is no `returning` if that test was not asked for, or if nobody returns after its cut.
    """

    learners: int
    completions: int
    trainings: int
    list_length: int
    returning: Returning | None
    horizons: dict[int, Comparison]
    project_change: Independence
