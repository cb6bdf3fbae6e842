"""Print uv.lock as it is committed: every version, and no registry address.

uv keeps the pinned versions and fills in the addresses of whichever index the machine uses.
As a git filter, this keeps those addresses out of commits and out of `git status`:

    git config filter.pins.clean "python3 .ci/pin.py"
"""

import re
import sys

lock = sys.stdin.read()
lock = re.sub(r"^sdist = .*\n|^wheels = \[\n(?:    .*\n)*\]\n", "", lock, flags=re.MULTILINE)
# Without its record of the requirements, uv sees that the lock needs filling in.
lock = re.sub(r"^\[package\.metadata.*\n(?:.+\n)*\n", "", lock, flags=re.MULTILINE)
sys.stdout.write(re.sub(r'registry = "[^"]*"', 'registry = "https://index.invalid"', lock))
