//! The bundled example's workspace and sample backend.
