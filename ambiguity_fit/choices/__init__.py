"""The plain task: any choice between two options, described by the columns that an agent names."""
