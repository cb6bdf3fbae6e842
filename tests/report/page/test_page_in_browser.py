import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import sim

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom""".split()  # noqa: SIM905
LABEL = "</td></title><img src=x onerror=alert(1)> é & \"'"
NAME = "a&amp;b {{ 7 }} 'x'"
# Frames give exact widths, which a headless window below 500 pixels does not.
PROBE = """<!doctype html><meta charset=utf-8><pre></pre>
<iframe src=report.html width=1200></iframe><iframe src=report.html width=390></iframe>
<script>onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    const all = query => [...page.querySelectorAll(query)];
    const box = node => node.getBoundingClientRect();
    all("summary").forEach(node => node.click());
    return {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      title: page.querySelector("h1").textContent,
      cells: all("td, th").map(node => node.textContent),
      cut: all(".scroll").filter(node => node.scrollWidth > node.clientWidth).length,
      foreign: all("script, img, link, [src], [href]").length,
      columns: new Set(all("figure").map(node => box(node).left)).size,
      charts: all(".chart").map(chart => ({
        drawn: [...chart.querySelectorAll("path, circle")].some(node => box(node).width > 0),
        sql: box(chart.querySelector("pre")).height > 0,
        outside: [...chart.querySelectorAll("svg text, path, circle")].filter(node => {
          const own = box(node), card = box(chart);
          return own.width > 0
            && (own.left < card.left || own.right > card.right || own.bottom > card.bottom);
        }).length,
      })),
    };
  }))</script>"""


def test_the_page_fits_wide_and_narrow_and_keeps_names_as_text(tmp_path):
    rng = np.random.default_rng(0)
    vectors = {"users": rng.normal(size=(50, 4)), "arms": rng.normal(size=(5, 4))}
    np.savez(tmp_path / "world.npz", **vectors, labels=[LABEL, *"bcde"])
    scenario = tmp_path / f"{NAME}.toml"
    scenario.write_text("""days = 10
        world = {source = "vectors", path = "world.npz"}
        attack = {method = "oca", first_day = 4, targets = [{arm = 0}]}""")
    sim.run(scenario, tmp_path / "attacked")
    sim.run(scenario, tmp_path / "defended", {"defenses": [{"kind": "duplicates"}]})
    sim.run(scenario, tmp_path / "clean", {"attack.method": "none"})
    assert str(tmp_path) not in sim.write_report(tmp_path).read_text(encoding="utf-8")
    (tmp_path / "probe.html").write_text(PROBE)

    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS, *as_root, f"--user-data-dir={tmp_path / 'profile'}"]
    command.append((tmp_path / "probe.html").as_uri())
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    wide, narrow = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom.stdout, re.S)[1]))
    assert (wide["columns"], narrow["columns"]) == (2, 1)
    for page in (wide, narrow):
        assert page["overflow"] == page["foreign"] == page["cut"] == 0
        assert page["title"] == NAME and LABEL in page["cells"]
        assert len(page["charts"]) > 8
        assert all(one == {"drawn": True, "sql": True, "outside": 0} for one in page["charts"])
