"""SGMN, the two baselines of its paper, and SGMN-Logic with its open-vocabulary form.

Yang, Li and Yu, Graph-Structured Referring Expression Reasoning in The Wild, CVPR 2020. Equation
numbers are the paper's.
"""

from sgmn_jax.baselines import CNN, CNNLSTM
from sgmn_jax.logic import SGMNLogic
from sgmn_jax.model import SGMN
from sgmn_jax.open_logic import OpenLogic

__all__ = ["CNN", "CNNLSTM", "SGMN", "OpenLogic", "SGMNLogic"]
