"""Many simulated experiments: recovery, calibration, power and design."""
