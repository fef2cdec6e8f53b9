"""The test runner, and the description of the MPI hosts that bench/ and maint/ share with it."""
