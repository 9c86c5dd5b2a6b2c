"""One pass over the counts, after which a method needs only small arrays."""
