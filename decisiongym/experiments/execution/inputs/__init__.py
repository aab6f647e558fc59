"""What a job's result depends on beside the values in its name: the user's code, and the files that it names."""
