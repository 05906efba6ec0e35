"""From a model to a plan, and the state machine that runs a plan. Nothing here does I/O."""
