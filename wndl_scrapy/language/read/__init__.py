"""Building the model from a script's tags, and reporting its errors. Start at `script.py`."""
