"""Next-training methods. A new one is a module and a line in this table."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trainrec_state.knowledge import Knowledge
    from trainrec_state.methods.protocol import Method
    from trainrec_state.model import Model

DEFAULT_METHOD = "next-frequent"
METHODS = {
    "next-frequent": "next_frequent.NextFrequent",
    "vtrain": "vtrain.VTrain",
}


def make_method(name: str, knowledge: "Knowledge", model: "Model") -> "Method":
    module, _, class_name = METHODS[name].rpartition(".")
    method_class: type[Method] = getattr(import_module(f"{__name__}.{module}"), class_name)
    return method_class(name, knowledge, model)
