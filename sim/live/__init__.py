"""The SimPy processes of a site under attack, and the run that wires them."""
