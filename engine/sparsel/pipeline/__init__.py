"""From entries to level arrays: pack, partition, sort, reduce, count and assemble."""
