"""Bytes in and out: compressed, watched for changes, and put in place atomically."""
