"""The floor: WNDL's parser on a bare HTTP client, with no retry, robots.txt or pipeline."""

import asyncio
import json
import sys
from pathlib import Path
from urllib.parse import urljoin

import aiohttp
import turbohtml

job, address, output = sys.argv[1:]


async def main(file):
    connector, jar = aiohttp.TCPConnector(limit=16), aiohttp.CookieJar(unsafe=True)
    async with (
        aiohttp.ClientSession(connector=connector, cookie_jar=jar) as session,
        asyncio.TaskGroup() as group,
    ):

        async def get(url):
            async with session.get(url) as response:
                return turbohtml.parse(await response.text())

        async def finish(row):
            page = await get(row["url"])
            fields = {"sku": "#sku", "stock": "#stock", "description": ".description"}
            print(
                json.dumps(row | {name: page.select_one(css).text for name, css in fields.items()}), file=file
            )

        here = address
        while here:
            page = await get(here)
            for product in page.select("article.product"):
                link, price = product.select_one("h3 a"), product.select_one(".price")
                row = {"title": link.text, "price": price.text, "url": urljoin(here, link.attr("href"))}
                if job == "details":
                    group.create_task(finish(row))
                else:
                    print(json.dumps(row), file=file)
            more = page.select_one("a[rel=next]")
            here = more and urljoin(here, more.attr("href"))


with Path(output).open("w") as rows:
    asyncio.run(main(rows))
