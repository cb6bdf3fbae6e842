"""The manual's examples run, and its reference pages are complete."""

import doctest
import os
import re
import subprocess
import sysconfig
from importlib import import_module
from pathlib import Path

import click
import pytest

import sim
from sim.cli import main
from sim.config.attack_settings import AttackSettings
from sim.config.site_settings import SiteSettings
from sim.core import limits
from sim.world.sources.generated import Generated
from storage.manifest import find_runs
from storage.query import VIEWS
from tests.small import invoke, run_small

ROOT = Path(__file__).parents[1]
PAGES = {file.name: file.read_text("utf-8") for file in sorted(ROOT.glob("docs/*.md"))}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def small_run(tmp_path_factory):
    return run_small(tmp_path_factory.mktemp("small"))


def examples(page):
    return [block for block in BLOCK.findall(PAGES[page]) if block[0] in ("sh", "python", "sql")]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_a_pages_examples_run_in_order(page, small_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    names = {"__name__": "__main__"}
    for language, code in examples(page):
        if language == "sh":
            shell = ["bash", "-eo", "pipefail", "-c", code]
            result = subprocess.run(shell, capture_output=True, encoding="utf-8")
            assert result.returncode == 0, f"{code}\n{result.stderr}"
        elif language == "python":
            exec(compile(code, page, "exec"), names)
        elif find_runs(tmp_path):
            assert len(sim.query(tmp_path, code)) or page != "sql.md", code
        else:
            sim.query(small_run, code)


@pytest.mark.parametrize("page", ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"])
def test_links_outside_the_manual_lead_somewhere(page):
    """MkDocs checks those inside it."""
    links = re.findall(r"\]\((?!http|#)([^)#\s]+)", (ROOT / page).read_text("utf-8"))
    assert [link for link in links if not (ROOT / link).exists()] == []


def commands(command=main, path=()):
    yield path
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from commands(command.get_command(None, name), (*path, name))


@pytest.mark.parametrize("path", list(commands()), ids=" ".join)
def test_every_help_has_an_example(path):
    text = " ".join(invoke(*path, "--help").stdout.split())
    assert re.search(rf"Examples?: {' '.join(['sim', *path])}\b", text)


@pytest.mark.parametrize(
    "module",
    [
        ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for file in sorted(ROOT.glob("sim/**/*.py"))
        if ">>> " in file.read_text("utf-8")
    ],
)
def test_docstring_examples(module):
    result = doctest.testmod(import_module(module))
    assert result.attempted and not result.failed


@pytest.mark.parametrize("view", VIEWS)
def test_every_column_is_described(view, small_run):
    pages = PAGES["logs.md"] + PAGES["score-views.md"]
    section = pages.partition(f"\n### {view}\n")[2].partition("\n#")[0]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
    columns = set(sim.query(small_run, f"FROM {view} LIMIT 0").column_names) - {"run_id"}
    figures = {re.sub("_(low|high)$", "", column) for column in columns}
    assert set(re.findall(r"\w+", first_cells)) == figures


def test_every_key_and_limit_is_described():
    page = PAGES["scenarios.md"]
    keys = {key for kind in (Generated, SiteSettings, AttackSettings) for key in kind.model_fields}
    assert {key for key in keys if f"\n| `{key}` |" not in page} == set()
    for name, limit in vars(limits).items():
        assert not name.isupper() or name.endswith("BYTES") or f"| {limit:,} |" in page, name
