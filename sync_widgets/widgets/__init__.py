"""The ipywidgets and their JavaScript. They draw the view model, and compute nothing."""
