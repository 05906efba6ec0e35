"""The state machine that runs a plan. It does no networking: a host makes its fetches.

`host` says how the engine is run and extended, and `scheduler` is the engine itself. `operators` has what each
step of a plan does to a row, with the larger steps in `follow`, `pagination`, `join` and `compute`.
"""
