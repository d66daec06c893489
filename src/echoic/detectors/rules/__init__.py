"""Trigger rules: which sounds call for an action. They decide, and act on nothing."""
