"""Model-labelled answers to the exercises of the course, in one module for each lesson."""
