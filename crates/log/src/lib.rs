//! The durable, sealed event log on sled.
