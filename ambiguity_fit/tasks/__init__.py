"""Each kind of experiment: its stimuli, designs and trial generation."""
