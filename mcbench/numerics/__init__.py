"""Array functions that know nothing of diffusion: sums, windows, histograms and optimisers."""
