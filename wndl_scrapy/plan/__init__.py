"""From a script to the steps that every row goes through.

`compile` is the way in, and `model` has the result. A script with a Program is planned by `from_session` and
`from_episode`, and one without by `from_map`. `dataflow` works out what the engine must know to run a plan.
"""
