import re
from pathlib import Path

import sim
from sim.attacks import ATTACKS
from sim.attacks.base import TRUE_MEANS
from sim.attacks.visits.action import Action
from sim.attacks.visits.dilation import Dilation
from sim.config.plugins import find_class
from tests.small import invoke

DOCS = Path(__file__).parents[2] / "docs"


def test_the_list_says_what_the_classes_declare():
    listed = invoke("list").stdout
    for name in ATTACKS:
        knows, touches = find_class(name, ATTACKS, "attack").powers
        entry = listed.partition("(attack.method)")[2].partition(f"\n  {name} ")[2]
        entry = " ".join(re.split(r"\n  \S", entry)[0].split())
        assert f"Knows: {'; '.join(knows) or 'nothing'}. Touches: {touches}." in entry


def test_some_settings_need_less_knowledge():
    assert all(TRUE_MEANS in attack.powers.knows for attack in (Action(), Dilation()))
    assert all(TRUE_MEANS not in one.powers.knows for one in (Action("black"), Dilation(5)))


def test_the_docs_own_attack_promotes_its_target(tmp_path):
    file = tmp_path / "silence.py"
    guide = (DOCS / "own-code.md").read_text(encoding="utf-8")
    file.write_text(re.search(r"```python\n(.*?)```", guide, re.S)[1])
    folder = sim.run("dilation", tmp_path / "run", {"attack.method": f"{file}:Silence", "days": 40})
    assert sim.query(folder, "SELECT picked_share FROM shares WHERE day = 40")[0][0].as_py() > 0.85
