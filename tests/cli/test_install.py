"""The package as users install it, with only the dependencies that it declares."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).parents[2]


def call(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_wheel_and_a_git_url_each_run_movierec_in_an_empty_folder(tmp_path):
    source, venv, uv = tmp_path / "source", tmp_path / "venv", find_uv_bin()
    for name in ("sim", "storage", "scenarios"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Source"]):
        call("git", *step, cwd=source)
    call(uv, "build", "--wheel", "--out-dir", tmp_path, cwd=source)
    call(uv, "venv", "--python", sys.executable, venv, cwd=tmp_path)

    for number, package in enumerate([*tmp_path.glob("*.whl"), f"git+{source.as_uri()}"]):
        again = ["--reinstall-package", "poisonsim"]
        call(uv, "pip", "install", "--python", venv, *again, package, cwd=tmp_path)
        for shipped in ("sim/py.typed", "poisonsim-*/licenses/LICENSE"):
            assert list(venv.glob(f"**/site-packages/{shipped}"))
        (empty := tmp_path / f"empty {number}").mkdir()
        command = venv / ("Scripts" if os.name == "nt" else "bin") / "sim"
        summary = call(command, "run", "movierec_30day", cwd=empty)
        assert "generated" in summary and "30 of 30" in summary
        assert "60000" in call(command, "query", "runs", "SELECT count(*) FROM visits", cwd=empty)
    assert number == 1


def test_every_dependency_is_pinned_and_no_pin_names_a_host():
    pins = (ROOT / "constraints.txt").read_text()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wanted = project["project"]["dependencies"] + project["dependency-groups"]["test"]
    names = {re.split(r"[^\w-]", requirement)[0].lower() for requirement in wanted}
    assert not names - set(re.findall(r"^([\w-]+)==", pins, re.MULTILINE)), "run .ci/pin"
    assert "://" not in pins
