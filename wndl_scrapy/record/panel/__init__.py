"""The panel beside the browser, and what the user does in it.

`window` runs the browser, and passes its events to the `controller`. Each of the user's `actions` gives a new
state of the `recording`, from which the script and the panel's `view` follow. An `existing_script` is changed by
`editing` its text. `pointing` finds what a click meant, and the `pick_` modules make a field or a next page of it.
A `trial` runs the script on a few pages.
"""
