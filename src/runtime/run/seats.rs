//! The requests of an engine that may share a step: see `batch.rs`.

use std::{any::Any, sync::Weak};

use parking_lot::Mutex;

/// Their order stays, so that a batch finds its graph again whoever runs it.
#[derive(Default)]
pub(crate) struct Seats(pub Mutex<Vec<Weak<dyn Any + Send + Sync>>>);
