"""One attack per file. A new one needs that file and a line here."""

ATTACKS = {
    "tca": "sim.attacks.tca:TCA",
    "oca": "sim.attacks.oca:OCA",
    "ra": "sim.attacks.ra:RA",
    "cheapest": "sim.attacks.cheapest:Cheapest",
    "cace": "sim.attacks.cace:CACE",
    "dilation": "sim.attacks.dilation:Dilation",
    "action": "sim.attacks.action:Action",
    "single_context": "sim.attacks.single_context:SingleContext",
    "adaptive": "sim.attacks.adaptive:Adaptive",
    "file": "sim.attacks.file:File",
}
