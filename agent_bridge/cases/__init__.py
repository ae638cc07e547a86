"""Finding past situations like a given one, after Bogdan and Mozgovoy."""
