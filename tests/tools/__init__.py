"""Programs that judge, time and show pt2db, and the code that runs it for them and for the suites."""
