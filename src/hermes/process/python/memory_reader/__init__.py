"""Reads named values from a running Hermes's memory, without stopping or changing it.

From the bottom up: `memory` reads bytes, `heap` and `objects` decode them by `layout`, `images` and
`interpreter` find `sys.modules`, and `hermes` follows the names. `self_check` proves the method on the
`specimens` first, and `command` holds the request and the answer.
"""
