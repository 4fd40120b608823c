name: hermes-browser
version: "0.3.0"
description: Gives a stale Hermes its browser tools back with no restart, and adds /browser-doctor.
provides_hooks: [pre_llm_call, post_tool_call]
