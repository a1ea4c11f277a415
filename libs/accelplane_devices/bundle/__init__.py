"""A node as one archive for a bug report: what goes in, and how it is safely laid out again."""
