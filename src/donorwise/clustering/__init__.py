"""HIPPO clusters, what describes them, and testing them on counts that did not make them."""
