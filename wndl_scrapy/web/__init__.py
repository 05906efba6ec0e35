"""Pages, addresses and forms: what a browser does, without the network."""
