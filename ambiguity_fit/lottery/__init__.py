"""Bets on masked lotteries."""
