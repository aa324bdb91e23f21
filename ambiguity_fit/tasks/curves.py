"""The tasks whose answers can be drawn as curves, and how each lays them out."""

from ambiguity_fit.tasks.lottery.curves import choice_curves, stated_curves

# By task and kind of answer. Each function takes the table's rows of one response, and the same
# rows of the stimuli, and returns its panels.
CURVES = {("lottery", "choice"): choice_curves, ("lottery", "stated"): stated_curves}
