"""One self-contained page for each study."""
