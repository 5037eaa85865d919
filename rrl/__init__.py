"""Reinforcement learning for worlds of objects and relations."""
