"""How often the impact report claims an effect that is not there, and holds one that is."""

from dataclasses import replace

import click

from streams.simulation.experiments import Company
from trainrec_state.facts.details import Arm
from trainrec_state.facts.fact import DAY, NEVER
from trainrec_state.reports.impact.experiments import result_of
from trainrec_state.reports.slices import finish
from trainrec_state.rules.experiments import Run

START = 20_000 * DAY
# The company, the control's share, and whether the end is planned.
CASES = {
    "3,000 learners, 12 weeks planned": (Company(3000, 12), 0.5, True),
    "The same with no planned end": (Company(3000, 12), 0.5, False),
    "A control of 10%": (Company(3000, 12), 0.1, True),
    "300 learners, 16 weeks planned": (Company(300, 16), 0.5, True),
    "20,000 learners, 8 weeks planned": (Company(20_000, 8), 0.5, True),
}


def shares(
    company: Company, control: float, is_planned: bool, lift: float, runs: int
) -> tuple[float, float, float]:
    """False claims, intervals that hold a lift, and lifts found."""
    false = held = found = 0
    until = START + company.weeks * 7 * DAY
    end = until if is_planned else NEVER
    for seed in range(runs):
        run = Run(
            f"x{seed}",
            (Arm("none", control), Arm("ranker", 1 - control)),
            START,
            end,
            end,
            START,
            START,
        )
        people, _ = company.simulate(run, seed)
        # The series is what the report said at the end of each week.
        arm = finish(result_of(run, people, until - 1)).arms[1]
        assert len(arm.series) == company.weeks
        false += any(point.low > 0 or point.high < 0 for point in arm.series)
        people, truth = replace(company, lift=lift).simulate(run, runs + seed)
        arm = finish(result_of(run, people, until - 1)).arms[1]
        held += arm.low <= truth <= arm.high
        found += arm.verdict == "more"
    return false / runs, held / runs, found / runs


@click.command(help=__doc__)
@click.option("--runs", default=200, show_default=True)
@click.option("--lift", default=0.3, show_default=True)
def main(runs: int, lift: float) -> None:
    print(
        "| Simulated | No effect: ever claims one | Planted: interval holds it | Planted: found |"
    )
    print("|---|---|---|---|")
    for name, case in CASES.items():
        print(f"| {name} | {' | '.join(f'{one:.1%}' for one in shares(*case, lift, runs))} |")


if __name__ == "__main__":
    main()
