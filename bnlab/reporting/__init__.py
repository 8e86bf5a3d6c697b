"""What people look at: plots, pages and the explorer."""
