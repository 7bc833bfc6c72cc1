def test_two_names_for_one_buffer_race_in_all_sweeps_but_the_first(change):
    shown = change("jacobi", "a, b = b, a  # the swap", "a = b")
    assert "my_solver: WRONG" in shown
    assert "race-in-kernel (6 times)" in shown
