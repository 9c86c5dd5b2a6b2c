"""Which gene sets are over-represented among the called genes."""
