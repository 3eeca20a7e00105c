"""What `sparsel batch` needs to read a file of jobs, order them and run them."""
