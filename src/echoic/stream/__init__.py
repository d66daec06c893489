"""Sources, segmenters, the pipeline, sinks, and the asyncio runner that joins them."""
