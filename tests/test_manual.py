"""The manual's links lead somewhere, its references are whole, and its commands work."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from streams.cli import main
from streams.config import Config
from streams.readers.kinds import KINDS
from trainrec_state.methods import METHODS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [*ROOT.glob("*.md"), *DOCS.glob("*.md")]
SOURCES = "benchmarks", "examples", "streams", "tests", "trainrec_state"


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def leads_somewhere(link, folder, page=None):
    path, _, anchor = link.partition("#")
    target = folder / path if path else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
    return anchor in {re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings}


def test_every_link_and_anchor_resolves():
    links = [(page, link) for page in PAGES for link in re.findall(r"]\((.*?)\)", prose(page))]
    assert links
    assert [
        (page, link) for page, link in links if not leads_somewhere(link, page.parent, page)
    ] == []


def test_every_page_that_the_code_names_exists():
    files = [path for name in SOURCES for path in (ROOT / name).rglob("*.*")]
    texts = [path.read_text("utf-8") for path in files if path.suffix in (".py", ".js", ".html")]
    texts.append((ROOT / "docker-compose.yml").read_text("utf-8"))
    named = set(re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", "\n".join(texts)))
    assert named
    assert [link for link in named if not leads_somewhere(link, ROOT)] == []


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", prose(ROOT / "README.md")))
    assert linked == {page.name for page in DOCS.glob("*.md")}


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("settings.md", Config.model_fields),
        ("methods.md", METHODS),
        ("commands.md", main.list_commands(None)),
        ("importing.md", {field for kind in KINDS for field in kind.headers}),
    ],
    ids=["settings", "methods", "commands", "columns"],
)
def test_a_reference_page_leaves_nothing_out(page, names):
    text = prose(DOCS / page)
    assert [name for name in names if f"`{name}`" not in text] == []


def test_the_settings_page_gives_the_true_defaults():
    rows = [line.split("|") for line in prose(DOCS / "settings.md").splitlines() if "| `" in line]
    given = {name: row[2] for row in rows for name in re.findall(r"`(\w+)`", row[1])}
    for name, field in Config.model_fields.items():
        if default := field.default:
            shown = f"`{default}`" if isinstance(default, str) else f"{default:,}"
            assert shown in given[name].strip().split(", "), name


def test_the_guides_commands_run_one_after_another(tmp_path, monkeypatch):
    """Those for Kafka are run in tests/kafka, and those for HTTP in tests/web."""
    guides = "start.md", "learning-team.md", "operations.md"
    text = "".join((DOCS / name).read_text("utf-8") for name in guides)
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    assert lines
    monkeypatch.chdir(tmp_path)
    for line in (line for line in lines if "--broker" not in line):
        words = shlex.split(line)[1:]
        arguments = [str(one) for word in words for one in sorted(Path().glob(word)) or [word]]
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == 0, f"{line}\n{result.output}"
