"""What import-linter cannot see: runners leave the engine's insides alone."""

import ast
from pathlib import Path

STREAMS = Path(__file__).parents[1] / "streams"
INSIDES = {"state", "database", "recommender"}


def reaches_in(source):
    return [
        ast.unparse(node)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Attribute)
        and node.attr in INSIDES
        and ast.unparse(node.value).endswith(("engine", "reports"))
    ]


def test_runners_keep_to_the_engines_interface():
    assert reaches_in("self._engine.state.clock") == ["self._engine.state"]
    files = [one for one in STREAMS.rglob("*.py") if "evaluation" not in one.parts]
    found = {file.name: uses for file in files if (uses := reaches_in(file.read_text()))}
    assert len(files) > 50 and found == {}
