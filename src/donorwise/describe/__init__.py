"""What describes a comparison without testing it."""
