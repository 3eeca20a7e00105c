"""Who runs tasks, within what budget, and where blocks wait."""
