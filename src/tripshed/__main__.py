"""`python -m tripshed`."""

from tripshed.cli.app import main

main()
