//! What every family offers the engine, and what they share in doing so.

pub mod family;
pub mod layout;
pub mod location;
pub mod model;
pub mod offer;
pub mod options;
pub mod phonemic;
pub mod vocabulary;
