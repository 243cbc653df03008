"""Running a kernel as Python, with the results that it has when compiled, for a limited time."""

import ast
import inspect
import threading
from collections.abc import Callable
from copy import deepcopy
from time import perf_counter, thread_time
from types import FunctionType
from typing import Any

import numpy as np

from trainrec_state.numeric import scalars

_MOST_BYTES_COPIED = 1 << 20
_UNDO: list[tuple[Any, Any, Any]] = []
_CASTS = {name for name, kind in np.sctypeDict.items() if issubclass(kind, np.number)}


class OutOfTime(Exception):
    pass


class _Deadline:
    """In CPU time, so that a busy machine changes nothing. The wall clock is quicker to read."""

    cpu = wall = 0.0

    def check(self) -> None:
        left = self.cpu - thread_time()
        if left < 0:
            raise OutOfTime
        self.wall = perf_counter() + left


_DEADLINE, _ONE_AT_A_TIME = _Deadline(), threading.Lock()
_HELPERS = scalars.BUILTINS | {
    "_WIDEN": scalars.WIDEN,
    "_widen": scalars.widen,
    "_cast": scalars.cast,
    "_power": scalars.power,
    "_clock": perf_counter,
    "_deadline": _DEADLINE,
}
_CHECK = ast.parse("if _clock() > _deadline.wall: _deadline.check()").body


def translate(function: FunctionType, names: dict[str, Any]) -> Callable[..., Any]:
    """The function for `attempt` to run, with `names` as its globals."""
    definition = ast.parse(inspect.getsource(function)).body[0]
    assert isinstance(definition, ast.FunctionDef)
    definition.decorator_list, definition.returns = [], None
    for argument in definition.args.args:
        argument.annotation = None
    module = ast.fix_missing_locations(ast.Module([_Rewriter().visit(definition)], []))
    scope: dict[str, Any] = {**names, **_HELPERS}
    exec(compile(module, f"<{function.__module__}.{function.__name__}>", "exec"), scope)
    translated: Callable[..., Any] = scope[definition.name]
    return translated


def attempt(function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
    """If the call runs out of time, or raises anything else, its arrays are as they were."""
    with _ONE_AT_A_TIME, np.errstate(all="ignore"):
        _DEADLINE.cpu, _DEADLINE.wall = thread_time() + seconds, 0.0
        try:
            return _plain(function(*_prepared(arguments)))
        except Exception:
            for array, place, old in reversed(_UNDO):
                _write(array, place, old)
            raise
        finally:
            _UNDO.clear()


class _Watched(np.ndarray[Any, Any]):
    """Too large to copy. It is read-only to everything but an assignment, which is noted."""

    def __setitem__(self, place: Any, value: Any) -> None:
        old = self[place]
        _UNDO.append((self, place, old.copy() if isinstance(old, np.ndarray) else old))
        _write(self, place, value)


def _write(array: np.ndarray[Any, Any], place: Any, value: Any) -> None:
    array.setflags(write=True)
    np.ndarray.__setitem__(array, place, value)
    array.setflags(write=type(array) is not _Watched)


def _prepared(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_prepared, value))
    if isinstance(value, np.ndarray) and value.flags.writeable:
        if value.nbytes <= _MOST_BYTES_COPIED:
            _UNDO.append((value, ..., value.copy()))
        else:
            value = value.view(_Watched)
            value.setflags(write=False)
    return scalars.widen(value)


def _plain(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple.__new__(type(result), map(_plain, result))
    if isinstance(result, np.generic):
        return result.item()
    return float(result) if isinstance(result, float) else result


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def _is_cast(node: ast.AST, kinds: set[str]) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", None) in kinds


class _Rewriter(ast.NodeTransformer):
    """Widens every number as it is read, and has every loop watch the deadline."""

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        # An unsigned index only spares compiled code a test of its sign.
        places = [
            place.args[0] if isinstance(place, ast.Call) and _is_cast(place, {"uint64"}) else place
            for place in (node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice])
        ]
        node.slice = ast.Tuple(places, ast.Load()) if len(places) > 1 else places[0]
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load) or isinstance(node.slice, ast.Slice):
            return node
        kind = _call("type", ast.NamedExpr(ast.Name("_read", ast.Store()), node))
        widen = ast.Subscript(ast.Name("_WIDEN", ast.Load()), kind, ast.Load())
        return ast.Call(widen, [ast.Name("_read", ast.Load())], [])

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if not isinstance(node.target, ast.Subscript):
            return self.generic_visit(node)
        read = ast.Subscript(deepcopy(node.target.value), deepcopy(node.target.slice), ast.Load())
        return self.generic_visit(ast.Assign([node.target], ast.BinOp(read, node.op, node.value)))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if isinstance(node.targets[0], ast.Tuple) and not isinstance(node.value, ast.Tuple):
            node.value = _widen_each(node.value)
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return _call("_power", node.left, node.right) if isinstance(node.op, ast.Pow) else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if _is_cast(node, _CASTS):
            return _call("_cast", node.func, *node.args)
        return _call("_widen", node) if isinstance(node.func, ast.Attribute) else node

    def visit_For(self, node: ast.For) -> ast.AST:
        if not (isinstance(node.iter, ast.Call) and getattr(node.iter.func, "id", "") == "range"):
            node.iter = _widen_each(node.iter)
        return self.visit_While(node)

    def visit_While(self, node: ast.For | ast.While) -> ast.AST:
        self.generic_visit(node)
        node.body = _CHECK + node.body
        return node


def _widen_each(values: ast.expr) -> ast.expr:
    return _call("map", ast.Name("_widen", ast.Load()), values)
