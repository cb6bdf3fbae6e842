"""A scan's result in words. It never calls a log clean."""

from collections.abc import Sequence

from sim.core.arrays import Bools, Floats
from sim.report.tables import printable
from sim.report.wording import counted
from sim.studies.audit.log import Log
from sim.studies.audit.scan.findings import Finding

SHOWN_FINDINGS = 10
SHOWN_ACCOUNTS = 5
FEW_ROWS = 1000
SCOPE = """\
Looked for:
  - too many of the highest or lowest rewards, or of rewards far from an arm's forecast, within one
    update period, arm, account or context, or among similar or unusual contexts
  - contexts far beyond those of other arms or periods, and one context that suddenly reaches many
    arms or that many accounts share
A scan can miss a handful of rows, rows with ordinary contexts and rewards, and rows that are spread
thinly over time. It takes most of the log to be honest."""


def findings_text(findings: Sequence[Finding], rows: int) -> str:
    if not findings:
        return f"No alarm in {counted(rows, 'row')}. That does not rule poison out."
    suspects = sum(finding.rows for finding in findings)
    parts = [f"{counted(len(findings), 'alarm')}. Suspect rows: {suspects:,} of {rows:,}."]
    largest = sorted(findings, key=lambda finding: -finding.rows)[:SHOWN_FINDINGS]
    parts += map(_finding_text, sorted(largest))
    if len(findings) > SHOWN_FINDINGS:
        parts.append(f"These are the {SHOWN_FINDINGS} largest. --format csv prints them all.")
    return "\n\n".join(parts)


def _finding_text(finding: Finding) -> str:
    arm = f"arm {finding.arm}"
    others = f" and {counted(finding.arms - 1, 'other arm')}" if finding.arms > 1 else ""
    lines = [
        f"{finding.finding}. {counted(finding.rows, 'row')} on {arm}{others}",
        f"   When: {' to '.join(dict.fromkeys([finding.first, finding.last]))}",
        f"   Why: {finding.why}",
        f"   Effect: {arm} then went to {finding.share_with:.1%} of visitors, "
        f"against {finding.share_without:.1%} without these rows",
    ]
    if finding.accounts is not None:
        names = ", ".join(finding.busiest_accounts[:SHOWN_ACCOUNTS])
        more = ", ..." * (finding.accounts > SHOWN_ACCOUNTS)
        lines.insert(2, f"   Accounts: {finding.accounts:,}" + f" ({names}{more})" * bool(names))
    return "\n".join(map(printable, lines))


def defense_text(name: str, kept: Floats, suspect: Bools) -> str:
    whose = f"{kept[~suspect].mean():.1%} of the rows' weight"
    if suspect.any():
        whose = f"{kept[suspect].mean():.1%} of the suspect rows' weight"
        whose += f" and {kept[~suspect].mean():.1%} of the others'"
    return printable(f"Replayed through {name}, the log keeps {whose}. `weight` includes that.")


def scope_text(log: Log, periods: int) -> str:
    limits = {
        "The log has no accounts, so none could be checked.": not log.has_accounts,
        "The log has no times, so the rows' order stood in for time.": log.times is None,
        "It has too few update periods to compare. Try a shorter --update-every.": periods < 3,
        f"With under {FEW_ROWS:,} rows, little can stand out.": len(log.rows) < FEW_ROWS,
    }
    return "\n".join([SCOPE, *(text for text, applies in limits.items() if applies)])
