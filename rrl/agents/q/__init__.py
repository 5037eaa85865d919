"""Q-learning, with the book's targets or fresh ones."""
