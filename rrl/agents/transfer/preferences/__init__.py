"""Learning which moves to prefer, from routes that search finds."""
