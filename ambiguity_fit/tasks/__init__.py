"""What a task is, and how its trials are read. Each task has a folder of its own."""
