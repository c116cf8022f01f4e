"""Speed comparisons with other libraries, on the same inputs and in separate processes."""
