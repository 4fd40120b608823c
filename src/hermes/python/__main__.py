"""Runs under Hermes's own interpreter and answers the doctor's requests, one JSON line each."""

from doctor_probe.server import serve

serve()
