"""ctypes discards a callback's exception just as CUPTI does, so it stands in for it here."""

import ctypes
import signal

import pytest

from sync_widgets.sources.cupti.interrupts import deferred_inside


def test_an_interrupt_in_a_callback_is_raised_after_it():
    finished = []

    def callback():
        signal.raise_signal(signal.SIGINT)
        finished.append(True)

    def user_code():
        ctypes.CFUNCTYPE(None)(callback)()
        for _ in range(1000):
            pass

    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt), deferred_inside(callback):
        user_code()
    assert finished == [True]
    assert signal.getsignal(signal.SIGINT) is handler


def test_an_interrupt_elsewhere_is_raised_at_once():
    with deferred_inside(lambda: None), pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
