"""Before and after: what changed between two results, or two folders of them."""
