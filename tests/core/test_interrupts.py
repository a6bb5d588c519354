import signal

import pytest

from ordermcmc.core.interrupts import uninterrupted


def test_ctrl_c_waits_for_the_end_of_the_block(request):
    # A shell starts its background jobs with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    done = []
    with pytest.raises(KeyboardInterrupt), uninterrupted():
        signal.raise_signal(signal.SIGINT)
        done.append(True)
    assert done


def test_the_handler_of_a_host_program_is_left_alone(monkeypatch):
    """Python reports a handler that was set from C as None."""
    replaced = []
    monkeypatch.setattr(signal, "getsignal", lambda _: None)
    monkeypatch.setattr(signal, "signal", lambda *given: replaced.append(given))
    with uninterrupted():
        pass
    assert not replaced
