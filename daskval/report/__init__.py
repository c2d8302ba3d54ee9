"""The summary, plots and HTML report. They read a Result and nothing else."""
