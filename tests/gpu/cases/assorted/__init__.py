"""Assorted programs in the styles of real users, written without sight of the analysis.

The format is that of the enclosing package. Labels are model-labelled: they were reasoned from
CUDA's ordering rules, not taken from what the analysis reports.
"""
