"""`tactile export`: foot models as source code for a microcontroller."""
