"""Theories of masked lotteries."""

from ambiguity_fit.lottery.agents.base import LotteryAgent
from ambiguity_fit.lottery.agents.believer import Believer

__all__ = ["Believer", "LotteryAgent"]
