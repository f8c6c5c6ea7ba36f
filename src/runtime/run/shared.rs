//! What requests hold from start to end, such as a voice or pronunciations. Up to a thousand may be unfinished, so
//! equal values are held once, and the budget limits the rest.

use std::{
    any::Any,
    ops::Deref,
    sync::{Arc, Weak},
};

use breeze_error::Result;
use parking_lot::Mutex;

use crate::plan::ledger::{Charge, LEAST_SHARED, Ledger, Room, over_budget};

/// What any request takes while it waits: its task, its text, and its part of the JavaScript heap, as measured.
const REQUEST_BYTES: usize = 24 << 10;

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

/// A value, and its bytes.
type Entry = (Weak<dyn Any + Send + Sync>, usize);

#[derive(Default)]
pub(crate) struct SharedValues {
    held: Mutex<Vec<Entry>>,
    pub room: Mutex<Option<Room>>,
}

impl SharedValues {
    /// Has weights paged to make up for a request's own memory, for as long as there are any to page. A request is
    /// never refused for it, and it leaves the shared values their least room.
    pub fn count_request(&self, ledger: &Arc<Ledger>) -> Option<Shared<()>> {
        let (room, mut held) = ((*self.room.lock())?, self.held.lock());
        let fits = total_bytes(&mut held) + REQUEST_BYTES + LEAST_SHARED <= room.bytes;
        fits.then(|| hold(&mut held, (), REQUEST_BYTES, ledger))
    }

    pub fn share<T>(&self, value: T, bytes: usize, ledger: &Arc<Ledger>) -> Result<Shared<T>>
    where
        T: PartialEq + Send + Sync + 'static,
    {
        let (room, mut held) = (*self.room.lock(), self.held.lock());
        let as_large = held.iter().filter(|(_, size)| *size == bytes);
        let mut alike = as_large.filter_map(|(other, _)| other.upgrade()?.downcast::<Held<T>>().ok());
        if let Some(equal) = alike.find(|other| other.value == value) {
            return Ok(Shared(equal));
        }
        let total = total_bytes(&mut held) + bytes;
        if let Some(room) = room.filter(|room| total > room.bytes) {
            let subject = "With the clips, voices and pronunciations of all unfinished requests, this one";
            return Err(over_budget(subject, "host", room.budget + total - room.bytes, room.budget));
        }
        Ok(hold(&mut held, value, bytes, ledger))
    }
}

/// Also forgets the values that are gone.
fn total_bytes(held: &mut Vec<Entry>) -> usize {
    held.retain(|(value, _)| value.strong_count() > 0);
    held.iter().map(|(_, bytes)| bytes).sum()
}

fn hold<T: Send + Sync + 'static>(held: &mut Vec<Entry>, value: T, bytes: usize, ledger: &Arc<Ledger>) -> Shared<T> {
    let shared = Arc::new(Held { value, _charge: Some(ledger.charge(bytes)) });
    held.push((Arc::downgrade(&shared) as _, bytes));
    Shared(shared)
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

#[test]
fn any_number_of_requests_leaves_room_for_a_shared_value() {
    let (values, ledger) = (SharedValues::default(), Arc::<Ledger>::default());
    *values.room.lock() = Some(Room { bytes: LEAST_SHARED + 10 * REQUEST_BYTES, budget: 70_000_000 });
    let counted: Vec<_> = (0..1000).filter_map(|_| values.count_request(&ledger)).collect();
    assert_eq!(counted.len(), 10);
    assert!(values.share(0, LEAST_SHARED, &ledger).is_ok());
}
