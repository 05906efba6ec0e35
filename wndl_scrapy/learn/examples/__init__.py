"""Learning a rule of CSS and XPath selectors from example values. Start at `learner.py`."""
