"""Building selectors: the library that learning, discovery, repair and the recorder share."""
