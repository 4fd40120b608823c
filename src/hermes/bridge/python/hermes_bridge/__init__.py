"""Asks an installed Hermes about its browser, by feature and never by version number."""
