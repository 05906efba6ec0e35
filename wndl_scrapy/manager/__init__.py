"""The agent manager: scripts on a timer, run by Scrapyd, with their rows kept in SQLite.

`service.py` shows the whole of it. A run has one job for each shard of its agent's inputs. Whatever must outlive
a kill is written to the database before it is acted on, and every step can be taken twice with no harm.
"""
