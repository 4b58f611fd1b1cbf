//! The manifest, tool files and knowledge: parsing, validation and diagnostics.
