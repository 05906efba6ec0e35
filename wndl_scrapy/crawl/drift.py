"""The drift check of a run, for a script that has a snapshot. Other scripts import none of it."""

from __future__ import annotations

from wndl_scrapy.crawl.job import Job
from wndl_scrapy.engine.host import Observer
from wndl_scrapy.engine.verdicts.run_evidence import SavedPages
from wndl_scrapy.language.lookup import snapshot_folders


def snapshot_checks(job: Job) -> tuple[list[Observer], SavedPages | None]:
    """The observers and the good pages that the snapshot gives a run. Raises InputError if it is damaged."""
    if not snapshot_folders(job.source, job.plan.session):
        return [], None
    from wndl_scrapy.upkeep.drift.monitor import DriftObserver
    from wndl_scrapy.upkeep.snapshot.store import find_snapshot

    stored = find_snapshot(job.source, job.compiled, job.plan.session)
    return ([DriftObserver(job.plan, stored.page_tables())], stored.good_pages) if stored else ([], None)
