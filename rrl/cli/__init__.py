"""What the commands share: parsing, flags made from settings, and output."""
