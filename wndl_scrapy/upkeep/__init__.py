"""Keeping scripts working: snapshots, their replay, drift, repair and provenance. Nothing here opens a socket."""
