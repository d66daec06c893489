"""Every file format, each reader beside its writer."""
