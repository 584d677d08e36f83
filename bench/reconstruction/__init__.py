"""Reconstructing measurements that have no ground truth."""
