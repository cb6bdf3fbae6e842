"""The model and its fast scoring."""

from sim.core.rows import Rows
from sim.linucb.alpha import Alpha, oful_alpha, paper_alpha
from sim.linucb.formula import upper_bound
from sim.linucb.model import LinUCB

__all__ = ["Alpha", "LinUCB", "Rows", "oful_alpha", "paper_alpha", "upper_bound"]
