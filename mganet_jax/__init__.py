"""MGA-Net: Modular Graph Attention Network for Complex Visual Relational Reasoning.

Zheng, Wen, Tan, Zeng, Chen, Wang and Wu, ACCV 2020. Equation numbers are the paper's.
"""

from mganet_jax.model import MODULES, MGANet

__all__ = ["MODULES", "MGANet"]
