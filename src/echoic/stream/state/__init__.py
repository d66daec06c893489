"""What a stream keeps on disk: its log, its checkpoint and its clips."""
