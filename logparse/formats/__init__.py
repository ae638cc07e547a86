"""Reading and writing files: game logs, command logs, tables and archives."""
