"""All that duties depend on beside the learner, to tell whom a change of the catalogue concerns."""

from collections.abc import Mapping, Sequence

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import NEVER, Kind
from trainrec_state.rules.audiences import bits_of
from trainrec_state.rules.terms import Terms


class Demands:
    def __init__(self, catalog: Catalog, terms: Terms, now: int) -> None:
        in_force = {terms.ids[at]: terms.rules[at] for at in bits_of(terms.in_force(now))}
        # A rule's earlier upserts count too: due dates run from when its terms were first given.
        self._requiring = {
            name: (rule.audience, catalog.facts_of(Kind.RULE, name))
            for name, rule in in_force.items()
            if rule.effect == "require"
        }
        self._of_everyone = (
            [rule for rule in in_force.values() if rule.effect == "restrict"],
            {name: one.mandatory for name, one in catalog.projects.items() if one.mandatory},
            {
                name: (
                    *(one.course_id, one.retired, one.valid_for_days, one.language),
                    *(one.available_from, one.available_until),
                    one.available_from <= now < (one.available_until or NEVER),
                )
                for name, one in catalog.versions.items()
            },
        )

    def concerned_since(self, old: "Demands") -> list[Mapping[str, Sequence[str]]]:
        """The audiences whose duties may have changed. An empty one is everyone."""
        if self._of_everyone != old._of_everyone:
            return [{}]
        return [
            rule[0]
            for own, other in ((self, old), (old, self))
            for name, rule in own._requiring.items()
            if rule != other._requiring.get(name)
        ]
