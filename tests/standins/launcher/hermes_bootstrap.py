"""The real one may update the install and re-execute."""

raise SystemExit("the doctor must not bootstrap")
