"""One person at a time, given the population: new people, people left out, and types."""
