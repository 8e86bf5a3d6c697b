"""Users' files in: tables, and graphs made by other tools."""
