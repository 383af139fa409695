"""From the store to a paper: rows, their layouts, published figures, pictures and the report."""
