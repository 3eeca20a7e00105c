"""Questions about a tensor. Each is answered by the pipeline, so it keeps to the memory budget."""
