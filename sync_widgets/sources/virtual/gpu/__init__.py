"""The modelled card and its driver: memory, streams, events, graphs, and the clock they run on."""
