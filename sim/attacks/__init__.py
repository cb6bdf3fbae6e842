"""One attack per file. A new one needs that file and a line here."""

ATTACKS = {
    "tca": "sim.attacks.paper.tca:TCA",
    "oca": "sim.attacks.paper.oca:OCA",
    "ra": "sim.attacks.paper.ra:RA",
    "cheapest": "sim.attacks.cheapest:Cheapest",
    "cace": "sim.attacks.visits.cace:CACE",
    "dilation": "sim.attacks.visits.dilation:Dilation",
    "action": "sim.attacks.visits.action:Action",
    "single_context": "sim.attacks.paper.single_context:SingleContext",
    "adaptive": "sim.attacks.adaptive:Adaptive",
    "shill": "sim.attacks.shill:Shill",
    "audience": "sim.attacks.audience:AudienceOptimiser",
    "file": "sim.attacks.file:File",
}
