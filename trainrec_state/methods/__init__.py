"""Next-training methods. A new one is a module and a line in this table."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trainrec_state.methods.protocol import Method
    from trainrec_state.models.model import Model
    from trainrec_state.store.state import State

DEFAULT_METHOD = "ranker"
METHODS = {
    "ranker": "ranker.method.Ranker",
    "next-frequent": "next_frequent.NextFrequent",
    "nf-lookback": "lookback.Lookback",
    "nf-lookback-u": "lookback.LookbackUnion",
    "nf-lookback-skiptg-u": "lookback.SkipGroupUnion",
    "nf-lookback-matchtg": "lookback.MatchGroup",
    "nf-lookback-bimax": "lookback.BiMax",
    "nf-lookback-bimax-u": "lookback.BiMaxUnion",
    "nf-tg-transition": "group_transition.GroupTransition",
    "vs-feasible": "feasible.VeryStrictlyFeasible",
    "s-feasible": "feasible.StrictlyFeasible",
    "next-frequent-pc": "project_change.NextFrequentAfterChange",
    "nf-lookback-pc": "project_change.LookbackAfterChange",
    "vtrain": "vtrain.VTrain",
    "mdp-general": "mdp.GeneralMdp",
    "mdp-project": "mdp.ProjectMdp",
    "mdp-group": "mdp.GroupMdp",
    "mdp-ensemble": "mdp.MdpEnsemble",
}


def method_class(name: str) -> "type[Method]":
    module, _, class_name = METHODS[name].rpartition(".")
    found: type[Method] = getattr(import_module(f"{__name__}.{module}"), class_name)
    return found


def make_method(name: str, state: "State", model: "Model") -> "Method":
    return method_class(name)(name, state, model)
