from wndl_scrapy.cli import main

main(prog_name="wndl")
