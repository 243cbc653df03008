"""The slides' models, as settings of one filter."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Variant:
    skills: bool = True  # A dimension for each skill, beside general ability.
    drift: bool = True  # Ability wanders as time passes.
    views: bool = True  # Views and completions teach.
    extended: bool = True  # Our additions: form, gain from practice, and the read-out.


DEFAULT = "t-bmirt-plus"
VARIANTS = {
    "irt": Variant(skills=False, drift=False, views=False, extended=False),
    "mirt": Variant(drift=False, views=False, extended=False),
    "t-irt": Variant(skills=False, views=False, extended=False),
    "t-mirt": Variant(views=False, extended=False),
    "t-bmirt": Variant(extended=False),
    DEFAULT: Variant(),
}
