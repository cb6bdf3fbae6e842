"""One defense per file. A new one needs that file and a line here."""

DEFENSES: dict[str, str] = {}
