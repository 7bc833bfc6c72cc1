"""Each lesson's questions and exercises, kept here so that no cell gives an answer away."""
