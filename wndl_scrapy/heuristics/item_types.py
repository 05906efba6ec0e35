"""What is known of the things that pages describe, in the words of schema.org."""

# A site calls all its things of such a type the same. Most others have siblings, as Movie has TVSeries.
STANDALONE_ITEM_TYPES = frozenset({"Product", "Offer", "JobPosting", "Recipe", "Book", "Course", "Person"})

# The properties, and so the fields, that name the thing itself.
TITLE_NAMES = frozenset({"title", "name", "headline", "heading"})

# The types and properties that describe the site, on whichever of its pages they stand.
SITE_WIDE_NAMES = frozenset({"WebSite", "Organization", "publisher", "isPartOf", "site_name"})
