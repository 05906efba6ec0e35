"""The WNDL language: reading a script's text into a checked, frozen model, and writing or editing that text.

`grammar.py` lists the elements, `read/` builds the classes of `model.py`, and `write.py` and `edit.py` produce text.
"""
