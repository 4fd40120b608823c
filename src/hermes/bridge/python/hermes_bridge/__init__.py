"""Asks an installed Hermes about its browser, and calls its browser tools without changing anything."""
