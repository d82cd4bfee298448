"""`tactile eval`: perception and policies over recordings."""
