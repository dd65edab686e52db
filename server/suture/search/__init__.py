"""The repair tree, its policies and its budget. Knows no pytest and no model."""
