"""Who is compared with whom, and what can be estimated from that."""
