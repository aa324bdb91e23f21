"""Resolves what a Model says about differences between people, for one study."""
