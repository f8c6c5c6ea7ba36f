//! What requests hold from start to end, such as a voice or pronunciations. Up to a thousand may be unfinished, so
//! equal values are held once, and the budget limits the rest.

use std::{
    any::Any,
    ops::Deref,
    sync::{Arc, Weak},
};

use breeze_error::Result;
use parking_lot::Mutex;

use crate::plan::ledger::{Charge, Ledger, Room, over_budget};

struct Held<T> {
    value: T,
    _charge: Option<Charge>,
}

/// A value that counts towards its engine's budget until the last request that has it is over.
pub struct Shared<T>(Arc<Held<T>>);

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T> From<T> for Shared<T> {
    /// One that belongs to no engine.
    fn from(value: T) -> Self {
        Self(Arc::new(Held { value, _charge: None }))
    }
}

#[derive(Default)]
pub(crate) struct SharedValues {
    /// Each with its bytes.
    held: Mutex<Vec<(Weak<dyn Any + Send + Sync>, usize)>>,
    pub room: Mutex<Option<Room>>,
}

impl SharedValues {
    pub fn share<T>(&self, value: T, bytes: usize, ledger: &Arc<Ledger>) -> Result<Shared<T>>
    where
        T: PartialEq + Send + Sync + 'static,
    {
        let mut held = self.held.lock();
        held.retain(|(other, _)| other.strong_count() > 0);
        let as_large = held.iter().filter(|(_, size)| *size == bytes);
        let mut alike = as_large.filter_map(|(other, _)| other.upgrade()?.downcast::<Held<T>>().ok());
        if let Some(equal) = alike.find(|other| other.value == value) {
            return Ok(Shared(equal));
        }
        let total = held.iter().map(|(_, size)| size).sum::<usize>() + bytes;
        if let Some(room) = self.room.lock().filter(|room| total > room.bytes) {
            let subject = "With the clips, voices and pronunciations of all unfinished requests, this one";
            return Err(over_budget(subject, "host", room.budget + total - room.bytes, room.budget));
        }
        let shared = Arc::new(Held { value, _charge: Some(ledger.charge(bytes)) });
        held.push((Arc::downgrade(&shared) as _, bytes));
        Ok(Shared(shared))
    }
}

#[test]
fn equal_values_are_held_once_and_others_only_while_there_is_room() {
    let (values, ledger) = (SharedValues::default(), Arc::<Ledger>::default());
    *values.room.lock() = Some(Room { bytes: 5_000_000, budget: 70_000_000 });
    let share = |value: u8| values.share(value, 2_000_000, &ledger);
    let (same, other): (Vec<_>, _) = ((0..100).map(|_| share(1).unwrap()).collect(), share(2).unwrap());
    assert_eq!(ledger.peak_working(), 4_000_000);
    assert!(share(3).is_err_and(|error| error.message.contains("at least 71 MB")));
    drop(same);
    assert_eq!((*other, *share(3).unwrap()), (2, 3));
}
