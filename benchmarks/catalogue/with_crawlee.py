import asyncio
import json
import sys
from pathlib import Path
from urllib.parse import urljoin

from crawlee import ConcurrencySettings, Request
from crawlee.crawlers import ParselCrawler
from crawlee.sessions import SessionPool
from crawlee.storage_clients import MemoryStorageClient

job, address, output = sys.argv[1:]


async def main(file):
    # One session that is never retired, as the site needs its cookie.
    sessions = SessionPool(max_pool_size=1, create_session_settings={"max_usage_count": 10**9})
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        session_pool=sessions,
        concurrency_settings=ConcurrencySettings(
            min_concurrency=16, desired_concurrency=16, max_concurrency=16
        ),
        configure_logging=False,
    )

    @crawler.router.default_handler
    async def listing(context):
        page, here, requests = context.selector, context.request.url, []
        for product in page.css("article.product"):
            row = {
                "title": product.css("h3 a::text").get(),
                "price": product.css(".price::text").get(),
                "url": urljoin(here, product.css("h3 a::attr(href)").get()),
            }
            if job == "details":
                requests.append(Request.from_url(row["url"], label="item", user_data={"row": row}))
            else:
                print(json.dumps(row), file=file)
        requests += (urljoin(here, more) for more in page.css("a[rel=next]::attr(href)").getall())
        await context.add_requests(requests)

    @crawler.router.handler("item")
    async def item(context):
        row = context.request.user_data["row"] | {
            "sku": context.selector.css("#sku::text").get(),
            "stock": context.selector.css("#stock::text").get(),
            "description": context.selector.css(".description::text").get(),
        }
        print(json.dumps(row), file=file)

    await crawler.run([address])


with Path(output).open("w") as rows:
    asyncio.run(main(rows))
