"""Records real programs as Intel PT or BTS in software, with their true branches and callers."""
