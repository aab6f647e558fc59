"""The torch back end, for any network, loss and device. Importing a module of it loads torch."""
