"""A learner with no GPU writes cells of their own, and makes mistakes in them."""

from playwright.sync_api import expect

SETUP = """\
import threading, numpy as np
from numba import cuda
import sync_widgets as sw
sw.simulate()
%load_ext sync_widgets

@cuda.jit
def produce(x):
    for _ in range(5):
        cuda.nanosleep(1_000_000)
    x[cuda.grid(1)] = 41

@cuda.jit
def consume(x, y):
    y[cuda.grid(1)] = x[cuda.grid(1)] + 1

@cuda.jit
def spin(x):
    while x[0] >= 0:
        pass

x, y, spare = (cuda.to_device(np.zeros(64, np.int32)) for _ in range(3))
produce[1, 64](spare)
consume[1, 64](spare, spare)"""
RACE = """\
%%timeline
first, second = cuda.stream(), cuda.stream()
produce[1, 64, first](x)
consume[1, 64, second](x, y)
print("y is", y.copy_to_host()[0])"""
BAD_INDEX = "consume[1, 65](x, y)\ncuda.synchronize()"
ENDLESS = "spin[1, 1](x)\nopen('spinning', 'w').close()\n"
WAITS = ["cuda.synchronize()", "t = threading.Thread(target=cuda.synchronize); t.start(); t.join()"]
TIMING = "%timeit -n 2 -r 2 produce[1, 64](x); cuda.synchronize()"


def test_cells_run_and_neither_a_bad_index_nor_an_endless_kernel_ends_the_notebook(tab):
    tab.fill(SETUP, RACE, BAD_INDEX, TIMING, "print(x[0])", *(ENDLESS + wait for wait in WAITS))
    tab.run_cell(0)
    output = tab.run_cell(1)
    expect(output.locator(".sw-badge")).to_contain_text("simulated")
    expect(output.locator(".sw-finding")).to_contain_text("race")
    expect(tab.run_cell(2)).to_contain_text("thread 64 of block 0")
    expect(tab.run_cell(3)).to_contain_text("Times on the virtual GPU are simulated")
    for index in (5, 6):
        (started := tab.server.folder / "spinning").unlink(missing_ok=True)
        tab.page.evaluate("i => jupyterapp.shell.currentWidget.content.activeCellIndex = i", index)
        tab.page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")
        while not started.exists():
            tab.page.wait_for_timeout(100)
        tab.command("notebook:interrupt-kernel")
        expect(tab.page.locator(".jp-Cell").nth(index)).to_contain_text("KeyboardInterrupt")
        expect(tab.run_cell(4)).to_have_text("41")
    tab.own_notebook = None  # its kernel stays on the virtual GPU, so no other test may reuse it
