"""Published studies, each as simulations, drawings and claims to check."""
