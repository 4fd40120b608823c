"""The real one may update the install and re-execute."""

raise SystemExit("the probe must not bootstrap")
