"""The recorder: from one visit to a site to a script that collects all its records.

Each package imports only those before it.

- `capture` gets the visit's traffic from a browser or a HAR file, and finds the link or form behind each request.
- `infer` arranges the pages in a tree, picks those that matter, and writes their nodes, edges and pagination.
- `panel` is the window beside the browser, in which the user corrects that script or edits an existing one.

`headless` makes the visit itself, for `wndl discover`.
"""
