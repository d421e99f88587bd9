"""Every snippet in the manual, and every experiment at a small size. CI runs these apart."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import radjax as rj
from experiments.common import UNAVAILABLE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCRIPTS = sorted(
    p.stem for p in (ROOT / "experiments").glob("*.py") if "def main(" in p.read_text("utf-8")
)


def snippets(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.manual
@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=lambda p: p.stem)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path / "cache"))
    namespace = {"__name__": "__main__"}
    for language, code in snippets(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            assert subprocess.run(["sh", "-ec", code], check=False).returncode == 0, code


@pytest.mark.manual
@pytest.mark.parametrize("name", SCRIPTS)
def test_experiment_runs_at_a_small_size(name, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(sys, "argv", [name, "--small", "--output", str(tmp_path)])
    monkeypatch.delitem(sys.modules, f"experiments.{name}", raising=False)
    try:
        runpy.run_module(f"experiments.{name}", run_name="__main__")
    except SystemExit as stop:
        if stop.code != UNAVAILABLE:
            raise
        pytest.skip("it needs data or a program that is not here")
    assert any(tmp_path.iterdir())


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_names_everything_public():
    text = (ROOT / "docs" / "library.md").read_text("utf-8")
    names = [*dir(rj), *rj.plot.__all__]
    assert [name for name in names if not re.search(rf"`(plot\.)?{name}\b", text)] == []
