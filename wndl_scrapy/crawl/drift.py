"""The drift check of a run, for a script that has a snapshot. Other scripts import none of it."""

from __future__ import annotations

from wndl_scrapy.crawl.job import Job
from wndl_scrapy.engine.host import Machine
from wndl_scrapy.language.lookup import snapshot_folders


def drift_watcher(job: Job, window: int) -> Machine | None:
    """Raises InputError if the snapshot is damaged."""
    if not snapshot_folders(job.source, job.plan.session):
        return None
    from wndl_scrapy.upkeep.drift.monitor import DriftMonitor
    from wndl_scrapy.upkeep.snapshot.store import find_snapshot

    stored = find_snapshot(job.source, job.compiled, job.plan.session)
    return DriftMonitor(job.plan, job.inputs, stored.sheets(), window) if stored else None
