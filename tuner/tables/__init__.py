"""Users' tables, for pilots and logs alike."""
