"""Rules for the source tree that the import check cannot state."""

import ast
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
NODES = [
    (file.relative_to(ROOT).as_posix(), node)
    for package in ("sim", "storage")
    for file in (ROOT / package).rglob("*.py")
    for node in ast.walk(ast.parse(file.read_bytes()))
]


def test_no_two_classes_share_a_name():
    counts = Counter(node.name for _, node in NODES if isinstance(node, ast.ClassDef))
    assert counts and [name for name, count in counts.items() if count > 1] == []


def test_nothing_probes_for_an_attribute():
    calls = [(file, node) for file, node in NODES if isinstance(node, ast.Call)]
    probes = [
        f"{file}:{call.lineno}"
        for file, call in calls
        if (ast.unparse(call.func), len(call.args)) in (("hasattr", 2), ("getattr", 3))
    ]
    assert calls and probes == []
