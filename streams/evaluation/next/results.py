"""What an evaluation finds. `--json` prints a `Report` as it is."""

import msgspec

SHORT_HISTORY = 2
SLICES = {
    "all": "All",
    "short_history": f"At most {SHORT_HISTORY} trainings so far",
    "after_project_change": "Just after a project change",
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


class Replay(Comparison):
    completions: int
    batches: int


class Independence(msgspec.Struct):
    """`table[project changed][group changed]`. With an empty row or column there is no test."""

    table: list[list[int]]
    chi_squared: float | None = None
    p_value: float | None = None
    odds_ratio: Estimate | None = None


class Report(msgspec.Struct):
    """`horizons` lacks those at which no test learner has enough completions."""

    learners: int
    completions: int
    trainings: int
    list_length: int
    horizons: dict[int, Comparison]
    replay: Replay | None
    project_change: Independence
