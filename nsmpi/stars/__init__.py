"""From an EOS to its stars, and all that can be asked of them."""
