"""One attack per file. A new one needs that file and a line here."""

ATTACKS = {
    "tca": "sim.attacks.tca:TCA",
    "oca": "sim.attacks.oca:OCA",
    "cheapest": "sim.attacks.cheapest:Cheapest",
}
