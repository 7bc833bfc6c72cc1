"""Static matplotlib renderings of the widgets, for wherever JavaScript cannot run."""
