"""From a script to the steps that every row goes through."""
