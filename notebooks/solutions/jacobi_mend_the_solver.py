def solve(a, b, sweeps):
    for _ in range(sweeps):
        sweep[blocks(a.shape), THREADS](a, b)
        a, b = b, a
    return a  # whoever downloads it waits for the sweeps


jacobi.mend_the_solver.check(solve)
