"""A trace as a self-contained page, a picture or a Chrome trace."""
