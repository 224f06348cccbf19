import tracemalloc
from dataclasses import replace

import mcbench
from mcbench.api.simulate import write_simulated
from mcbench.engine import backend, devices

BLINKING = mcbench.Experiment(frames=6, blinking=0.6)


def test_the_command_writes_the_file_of_simulate_in_flat_memory(tmp_path, monkeypatch):
    monkeypatch.setitem(backend.BACKENDS, "cpu", replace(backend.BACKENDS["cpu"], batch_elements=20_000))
    monkeypatch.setattr(devices, "thread_count", lambda _: 1)

    def written(tracks):
        tracemalloc.start()
        counts = write_simulated(BLINKING, tracks, 1, out=tmp_path / "a.csv", device="cpu", overwrite=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return counts, peak

    whole = mcbench.simulate(BLINKING, 10_000, 1, out=tmp_path / "whole.csv", device="cpu")
    counts, peak = written(10_000)
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert counts == {"tracks": 10_000, "never_seen": (whole.lengths == 0).sum(), "localisations": len(whole.frame)}
    assert written(100_000)[1] - peak < 6 * 90_000  # a byte for each further position, where a row takes 50
