"""Stand-ins for the host side of `numba.cuda`. Each makes the driver calls that Numba's makes."""
