"""Chats, runs and permissions, in SQLite under Jupyter's data folder."""
