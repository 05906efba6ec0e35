"""SoftMealy: a finite-state transducer that reads records from a page's source, not from its tree."""
