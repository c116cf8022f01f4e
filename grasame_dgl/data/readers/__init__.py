"""One reader for each input format. `data.formats` selects among them."""
