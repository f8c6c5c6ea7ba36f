//! What an engine keeps of one request for the next, such as a voice's rows of a KV cache. Trimming frees it all.

use std::{any::Any, sync::Arc};

use parking_lot::Mutex;

const MOST_OF_A_TYPE: usize = 4;

type Entry = (Vec<u8>, Arc<dyn Any + Send + Sync>);

/// Least recently used first. Each type of value has keys of its own.
#[derive(Default)]
pub(crate) struct Results(Mutex<Vec<Entry>>);

impl Results {
    pub fn find<T: Any + Send + Sync>(&self, key: &[u8]) -> Option<Arc<T>> {
        let mut entries = self.0.lock();
        let index = entries.iter().position(|(other, value)| value.is::<T>() && other == key)?;
        entries[index..].rotate_left(1);
        entries.last()?.1.clone().downcast().ok()
    }

    pub fn keep<T: Any + Send + Sync>(&self, key: Vec<u8>, value: Arc<T>) {
        let mut entries = self.0.lock();
        entries.retain(|(other, value)| !value.is::<T>() || *other != key);
        let mut excess =
            (entries.iter().filter(|(_, value)| value.is::<T>()).count() + 1).saturating_sub(MOST_OF_A_TYPE);
        entries.retain(|(_, value)| {
            let evicts = excess > 0 && value.is::<T>();
            excess -= usize::from(evicts);
            !evicts
        });
        entries.push((key, value));
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_value_of_the_same_type_makes_room() {
        let results = Results::default();
        results.keep(vec![0], Arc::new("another type"));
        (0..4).for_each(|number| results.keep(vec![number], Arc::new(number)));
        results.find::<u8>(&[0]);
        results.keep(vec![4], Arc::new(4_u8));
        let kept: Vec<u8> = (0..5).filter_map(|number| results.find(&[number]).as_deref().copied()).collect();
        assert_eq!(kept, [0, 2, 3, 4]);
        assert!(results.find::<&str>(&[0]).is_some());
    }
}
