"""What an agent is, and how one is found by its name. Each task's folder has its own agents."""
