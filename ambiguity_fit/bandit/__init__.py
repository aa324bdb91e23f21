"""A safe arm against a risky one."""
