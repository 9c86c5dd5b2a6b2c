"""Starting the workflow, and telling it when the code behind a rule has changed."""
