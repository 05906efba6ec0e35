"""Every use of a private or undocumented part of Scrapy and scrapy-playwright.

There are two kinds. A speed-up (`speedups`, with `signals` and `outputs`) is on only for the versions of
Scrapy that we test. Everything else is needed for a right result, so it first checks that its target exists,
and stops the run with a clear message if it does not. `compatibility` has both checks.
"""

import inspect

# Importing Scrapy's HTTP handler calls inspect.stack(). For each of the import system's own frames, that searches
# every loaded module in vain, which is a quarter of a short run. Its cache can be told the answer.
for _module in ("importlib._bootstrap", "importlib._bootstrap_external"):
    inspect.modulesbyfile.setdefault(f"<frozen {_module}>", _module)
