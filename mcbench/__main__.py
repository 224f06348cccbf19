"""`python -m mcbench` is the `mcbench` command."""

from mcbench.cli.app import main

main()
