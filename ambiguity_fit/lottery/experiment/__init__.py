"""Running an experiment on lotteries: adaptive sessions, and a study for the browser."""
