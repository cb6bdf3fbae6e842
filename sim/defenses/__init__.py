"""One defense per file. A new one needs that file and a line here."""

DEFENSES = {
    "recommended": "sim.defenses.recommended:Recommended",
    "duplicates": "sim.defenses.duplicates:Duplicates",
    "residual": "sim.defenses.residual:Residual",
    "clip": "sim.defenses.clip:Clip",
    "context": "sim.defenses.context:Context",
    "huber": "sim.defenses.huber:Huber",
    "trim": "sim.defenses.trim:Trim",
    "uncertainty": "sim.defenses.uncertainty:Uncertainty",
    "influence": "sim.defenses.influence:Influence",
    "served": "sim.defenses.served:Served",
    "window": "sim.defenses.window:Window",
    "discount": "sim.defenses.discount:Discount",
    "delay": "sim.defenses.delay:Delay",
    "rollback": "sim.defenses.rollback:Rollback",
    "throttle": "sim.defenses.throttle:Throttle",
    "crowding": "sim.defenses.crowding:Crowding",
    "account_cap": "sim.defenses.account_cap:AccountCap",
    "reputation": "sim.defenses.reputation:Reputation",
    "canary": "sim.defenses.canary:Canary",
    "leash": "sim.defenses.leash:Leash",
}
