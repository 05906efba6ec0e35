"""What the words and shapes on a page tend to mean. Every word list and pattern that guesses lives here."""
