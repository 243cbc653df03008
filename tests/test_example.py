import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_example_prints_what_the_docs_say(capsys):
    runpy.run_path(str(ROOT / "examples" / "embedded_engine.py"))
    assert f"```text\n{capsys.readouterr().out}```" in (ROOT / "docs" / "python.md").read_text(
        "utf-8"
    )
