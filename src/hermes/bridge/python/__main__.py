"""Runs under Hermes's own interpreter and answers the doctor's requests, one JSON line each."""

from hermes_bridge.server import serve

serve()
