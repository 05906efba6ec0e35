"""From a script's tags to its model. Start at `script.py`."""
