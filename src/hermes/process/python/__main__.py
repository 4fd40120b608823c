"""Runs under a live Hermes's own interpreter, and prints what that process has cached as one JSON line."""

from memory_reader.command import main

main()
