"""Runs a plain function as a kernel, on NumPy arrays and with no host API."""

from types import SimpleNamespace

from sync_widgets.sources.virtual.engine.launch import compile_kernel


def device(function, *declared):
    return SimpleNamespace(py_func=function, declared=declared)


def prepare(function, grid, block, *args, shared=0, signature=None, **options):
    shapes = ((*(each if isinstance(each, tuple) else (each,)), 1, 1)[:3] for each in (grid, block))
    kernel = compile_kernel(function, args, signature, check=options.get("check", False))
    return kernel.launch(args, *shapes, shared, **options)


def run(*args, **options):
    launch = prepare(*args, **options)
    launch.stretches = list(launch.run())
    launch.ns = sum(stretch.ns for stretch in launch.stretches)
    return launch
