"""`graphfeed check-gpu`: compare batches on a GPU with the CPU's, and time them."""
