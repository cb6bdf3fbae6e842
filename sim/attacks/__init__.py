"""One attack per file. A new one needs that file and a line here."""

ATTACKS = {
    "tca": "sim.attacks.tca:TCA",
    "oca": "sim.attacks.oca:OCA",
    "ra": "sim.attacks.ra:RA",
    "cheapest": "sim.attacks.cheapest:Cheapest",
}
