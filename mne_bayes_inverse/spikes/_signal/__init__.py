"""From a recording to segments of filtered first differences."""
