"""Instruments the user's Python for what CUPTI cannot see: host accesses, clocks, thread syncs.

`watch` is the entry point, and `frames` handles each line event. Before a line runs, `statements`,
`expressions` and `calls` interpret it abstractly, over the domain in `values`, to predict its
`effects`. `execution` logs those in the `journal` as the line reaches them.
"""
