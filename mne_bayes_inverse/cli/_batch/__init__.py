"""What the commands share: inputs, jobs that resume, workers and reports."""
