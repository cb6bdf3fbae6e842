"""The model and its fast scoring."""

from sim.linucb.alpha import Alpha, oful_alpha, paper_alpha
from sim.linucb.model import LinUCB
from sim.linucb.rows import Rows

__all__ = ["Alpha", "LinUCB", "Rows", "oful_alpha", "paper_alpha"]
