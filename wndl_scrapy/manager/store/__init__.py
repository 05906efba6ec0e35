"""The data folder: the database, the rows in it, and each run's files. It needs nothing from the `manager` extra."""
