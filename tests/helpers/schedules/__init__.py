"""A second statement of CUDA's ordering rules, as a machine that runs small programs.

It must import nothing from sync_widgets.analysis: the tests compare the two.
"""
