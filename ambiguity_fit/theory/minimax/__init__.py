"""Learning by minimax regret. docs/minimax.md describes the games."""
