"""A graph in the shape of `Analysis.to_dict()`, as text, JSON, Mermaid or a page."""
