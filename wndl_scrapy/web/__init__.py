"""What a browser does, without the network: parsing pages, resolving addresses and submitting forms."""
