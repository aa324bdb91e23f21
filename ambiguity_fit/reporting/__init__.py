"""Every plot, and the HTML pages. It is not called `report`, which is the function's name."""
