"""A first layout for a lab's files, which leaves open whatever they cannot tell."""
