//! Reply checks, link finding and rendering for each channel.
