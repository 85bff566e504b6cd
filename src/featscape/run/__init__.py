"""From a config to a running workflow. Nothing here imports Snakemake."""
