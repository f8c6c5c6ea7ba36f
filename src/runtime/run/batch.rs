//! Lets the requests of one engine share the steps of an autoregressive model, joining and leaving at any step.
//!
//! Nobody waits for a batch to fill. Whoever needs its next item and has none ready runs one step for itself and for all
//! others that go with it, and leaves their items for them. One whose reader is slow drops out once it is far enough ahead.
//! One step ends before the next begins: two batches that overlapped would never meet to become one.
//! On the CPU a batch is so small that each row is summed as it would be alone, so samples never depend on other requests.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use breeze_error::{Result, error};
use breeze_task::{Pause, run_to_end};
use parking_lot::Mutex;

use super::seats::Seats;
use crate::{Session, graph::MOST_CUDA_SLOTS, plan::crowd::MOST_CPU_SLOTS};

/// Without CUDA's attention, each slot costs a GPU a dozen launches in every layer.
const MOST_GPU_SLOTS: usize = 16;
/// Items made for a request before it asks. Requests take turns at a step each, so this covers several rounds.
const MOST_AHEAD: usize = 32;
/// The same where slices run at once, and steps go on while a request waits to turn its items into sound.
const MOST_AHEAD_IN_A_CROWD: usize = 256;

impl Session {
    /// The most rows that the steps of its requests have together.
    pub fn most_slots(&self) -> usize {
        let most = match self.device() {
            device if device.is_cpu() => MOST_CPU_SLOTS,
            device if device.is_cuda() => MOST_CUDA_SLOTS,
            _ => MOST_GPU_SLOTS,
        };
        let crowd = self.compute().crowd();
        most.min(2 * (crowd.places + crowd.pieces_ahead))
    }
}

/// What one request carries from step to step, its caches included.
pub trait Sequence: Send + Sized + 'static {
    type Model: Sync;
    type Item: Send;

    /// Its rows in a batch.
    fn slots(&self) -> usize;

    fn has_ended(&self) -> bool;

    /// Whether one graph can serve both.
    fn goes_with(&self, _other: &Self) -> bool {
        true
    }

    /// Gives an item for each, or none for one that ends. It must change the sequences only after its last wait: when
    /// the request that runs it is cancelled, another one runs it again.
    fn step(
        model: &Self::Model,
        session: &Session,
        batch: &mut [Self],
    ) -> impl Future<Output = Result<Vec<Option<Self::Item>>>> + Send;
}

struct Seated<S: Sequence> {
    /// `None` during a step.
    sequence: Option<S>,
    ready: VecDeque<S::Item>,
}

impl<S: Sequence> Seated<S> {
    /// For a step, if it has use for one.
    fn leave_if(&mut self, most_ahead: usize, joins: impl FnOnce(&S) -> bool) -> Option<S> {
        self.sequence.take_if(|sequence| self.ready.len() < most_ahead && !sequence.has_ended() && joins(sequence))
    }
}

/// A sequence's place among those of its engine, until dropped.
pub struct Seat<S: Sequence>(Arc<Mutex<Seated<S>>>);

/// Sequences that have left their seats for a step. They go back when this is dropped.
struct Batch<S: Sequence> {
    seats: Vec<Seat<S>>,
    sequences: Vec<S>,
}

impl<S: Sequence> Seat<S> {
    pub fn take(session: &Session, sequence: S) -> Self {
        Self::take_among(session.compute().shared_seats(), sequence)
    }

    fn take_among(others: Option<&Seats>, sequence: S) -> Self {
        let seat = Arc::new(Mutex::new(Seated { sequence: Some(sequence), ready: VecDeque::new() }));
        if let Some(mut others) = others.map(|others| others.taken.lock()) {
            others.retain(|other| other.strong_count() > 0);
            others.push(Arc::downgrade(&seat) as _);
        }
        Self(seat)
    }

    /// `None` once the sequence has ended.
    pub async fn next(&self, model: &S::Model, session: &Session) -> Result<Option<S::Item>> {
        self.next_among(session.compute().shared_seats(), model, session).await
    }

    async fn next_among(&self, others: Option<&Seats>, model: &S::Model, session: &Session) -> Result<Option<S::Item>> {
        loop {
            session.checkpoint().await?;
            {
                let mut seated = self.0.lock();
                if !seated.ready.is_empty() || seated.sequence.as_ref().is_some_and(S::has_ended) {
                    return Ok(seated.ready.pop_front());
                }
            }
            if !self.step(others, model, session).await? {
                session.pacer().pause(Pause::InStep).await?;
            }
        }
    }

    /// Awaits `work`, such as a vocoder's. If the engine has a thread to spare, the next steps run meanwhile.
    pub async fn during<T: Send>(
        &self,
        model: &S::Model,
        session: &Session,
        work: impl Future<Output = Result<T>> + Send,
    ) -> Result<T> {
        let compute = session.compute();
        if compute.crowd().threads_ahead < 2 {
            return work.await;
        }
        let beside = session.beside();
        beside.pacer().begin_slice(Duration::from_secs(3600));
        // A step that fails is run again, by the request that needs its item.
        let step = || run_to_end(self.step(compute.shared_seats(), model, &beside)).unwrap_or(false);
        compute.ahead.while_helper_repeats(step, work).await
    }

    /// False if it cannot run now: another step does, or this sequence has ended or is far enough ahead.
    async fn step(&self, others: Option<&Seats>, model: &S::Model, session: &Session) -> Result<bool> {
        let (is_crowd, lead) = (session.compute().crowd().runs_graphs_at_once(), others.and_then(Seats::lead));
        let most_ahead = if is_crowd { MOST_AHEAD_IN_A_CROWD } else { MOST_AHEAD };
        let own = (lead.is_some() || others.is_none()).then(|| self.0.lock().leave_if(most_ahead, |_| true));
        let Some(own) = own.flatten() else { return Ok(false) };
        let batch = self.gather(own, others, session.most_slots(), most_ahead);
        let is_shared = batch.seats.len() > 1;
        batch.step(model, &if lead.is_some() { session.without_turns() } else { session.clone() }).await?;
        // The others have items to take, and no other lane to do it in.
        if is_shared && !is_crowd {
            session.pacer().hurry();
        }
        Ok(true)
    }

    /// Gives the sequence back, once [`Self::next`] has found its end.
    pub fn leave(self) -> Result<S> {
        self.0.lock().sequence.take().ok_or_else(|| error!(Internal, "A sequence left in the middle of a step"))
    }

    fn gather(&self, own: S, others: Option<&Seats>, most_slots: usize, most_ahead: usize) -> Batch<S> {
        let listed = others.map(|others| others.taken.lock().clone()).unwrap_or_default();
        let (mut seats, mut sequences) = (Vec::new(), Vec::new());
        let (mut slots, mut own_place) = (own.slots(), 0);
        for seat in listed.iter().filter_map(|seat| seat.upgrade()?.downcast::<Mutex<Seated<S>>>().ok()) {
            if Arc::ptr_eq(&seat, &self.0) {
                own_place = seats.len();
            }
            let joins = |other: &S| slots + other.slots() <= most_slots && own.goes_with(other);
            let joining = seat.lock().leave_if(most_ahead, joins);
            if let Some(other) = joining {
                slots += other.slots();
                seats.push(Self(seat.clone()));
                sequences.push(other);
            }
        }
        seats.insert(own_place, Self(self.0.clone()));
        sequences.insert(own_place, own);
        Batch { seats, sequences }
    }
}

impl<S: Sequence> Batch<S> {
    async fn step(mut self, model: &S::Model, session: &Session) -> Result<()> {
        let items = S::step(model, session, &mut self.sequences).await?;
        self.seats.iter().zip(items).for_each(|(seat, item)| seat.0.lock().ready.extend(item));
        Ok(())
    }
}

impl<S: Sequence> Drop for Batch<S> {
    fn drop(&mut self) {
        for (seat, sequence) in self.seats.iter().zip(self.sequences.drain(..)) {
            seat.0.lock().sequence = Some(sequence);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::task::{Context, Waker};

    use super::*;
    use crate::testing::session;

    /// Counts down. Its model notes the names in each batch.
    struct Countdown {
        name: char,
        left: usize,
        slots: usize,
    }

    impl Sequence for Countdown {
        type Model = Mutex<Vec<String>>;
        type Item = usize;

        fn slots(&self) -> usize {
            self.slots
        }

        fn has_ended(&self) -> bool {
            self.left == 0
        }

        fn goes_with(&self, other: &Self) -> bool {
            self.name.is_uppercase() == other.name.is_uppercase()
        }

        async fn step(model: &Self::Model, session: &Session, batch: &mut [Self]) -> Result<Vec<Option<usize>>> {
            session.pacer().hurry();
            session.checkpoint().await?;
            model.lock().push(batch.iter().map(|member| member.name).collect());
            batch.iter_mut().for_each(|member| member.left -= 1);
            Ok(batch.iter().map(|member| Some(member.left)).collect())
        }
    }

    #[derive(Default)]
    struct Engine {
        seats: Seats,
        batches: Mutex<Vec<String>>,
    }

    impl Engine {
        fn join(&self, name: char, left: usize, slots: usize) -> Seat<Countdown> {
            Seat::take_among(Some(&self.seats), Countdown { name, left, slots })
        }

        fn take(&self, seat: &Seat<Countdown>, count: usize) -> Vec<usize> {
            let session = session();
            (0..count)
                .map_while(|_| run_to_end(seat.next_among(Some(&self.seats), &self.batches, &session)).unwrap())
                .collect()
        }
    }

    #[test]
    fn requests_join_and_leave_at_any_step_and_each_gets_its_own_items() {
        let engine = Engine::default();
        let (a, other_kind) = (engine.join('a', 5, 1), engine.join('X', 1, 1));
        assert_eq!(engine.take(&a, 1), [4]);
        let (b, c) = (engine.join('b', 2, 1), engine.join('c', 9, 1));
        assert_eq!(engine.take(&c, 3), [8, 7, 6]);
        drop(c);
        assert_eq!([&a, &b, &other_kind].map(|seat| engine.take(seat, 9)), [vec![3, 2, 1, 0], vec![1, 0], vec![0]]);
        assert_eq!(*engine.batches.lock(), ["a", "abc", "abc", "ac", "a", "X"]);
    }

    #[test]
    fn a_batch_is_bounded_in_slots_and_runs_only_so_far_ahead_of_a_reader() {
        let engine = Engine::default();
        let seats = ['a', 'b', 'c'].map(|name| engine.join(name, 100, MOST_CPU_SLOTS / 2));
        engine.take(&seats[2], 2 * MOST_AHEAD + 1);
        assert_eq!(*engine.batches.lock(), [vec!["ac"; MOST_AHEAD], vec!["bc"; MOST_AHEAD], vec!["c"]].concat());
    }

    #[test]
    fn a_newcomer_waits_for_the_running_step_and_joins_the_next() {
        let (engine, session) = (Engine::default(), session());
        let (beside, context) = (session.beside(), &mut Context::from_waker(Waker::noop()));
        [&session, &beside].iter().for_each(|session| session.pacer().begin_slice(Duration::from_secs(60)));
        let a = engine.join('a', 3, 1);
        let mut leading = Box::pin(a.next_among(Some(&engine.seats), &engine.batches, &session));
        assert!(leading.as_mut().poll(context).is_pending());
        let b = engine.join('b', 3, 1);
        let mut waiting = Box::pin(b.next_among(Some(&engine.seats), &engine.batches, &beside));
        assert!(waiting.as_mut().poll(context).is_pending());
        assert_eq!([&session, &beside].map(|session| session.pacer().last_pause()), [Pause::MidGraph, Pause::InStep]);
        assert_eq!([run_to_end(leading).unwrap(), run_to_end(waiting).unwrap()], [Some(2); 2]);
        assert_eq!(*engine.batches.lock(), ["a", "ab"]);
    }

    #[test]
    fn a_request_that_is_cancelled_during_a_shared_step_costs_the_others_nothing() {
        let (engine, session) = (Engine::default(), session());
        let (a, b) = (engine.join('a', 3, 1), engine.join('b', 3, 1));
        session.pacer().begin_slice(Duration::from_secs(60));
        let mut leading = Box::pin(a.next_among(Some(&engine.seats), &engine.batches, &session));
        assert!(leading.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        assert_eq!(session.pacer().last_pause(), Pause::MidGraph, "the host could leave the step unfinished");
        assert!(b.0.lock().sequence.is_none());
        drop(leading);
        drop(a);
        assert_eq!(engine.take(&b, 9), [2, 1, 0]);
    }
}
