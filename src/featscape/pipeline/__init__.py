"""From a config to a folder of results. The rules are in workflow/rules."""
