"""The likelihoods that methods share, as pure array functions."""
