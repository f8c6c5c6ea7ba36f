//! Plays a stream of samples on the speakers, with no gap between its parts.

mod device;
pub(crate) mod queue;

use std::time::Duration;

use breeze_error::{Result, ensure};
use breeze_task::Control;
pub use device::Device;
use device::{Connection, Supply, Timing};
use parking_lot::{Condvar, Mutex};
use queue::Queue;

use crate::{Resampler, SAMPLE_RATES};

const POLL: Duration = Duration::from_millis(10);
/// Polls in a row at which the device has asked for nothing. They are counted, not timed, as the process may be suspended.
const MOST_IDLE_POLLS: usize = 500;
/// In seconds. A sound server holds some more than it tells, and drops that when its client leaves.
const LINGER: f64 = 0.05;
/// For a device whose own rate is one that we cannot resample to.
const FALLBACK_RATE: u32 = 48_000;

pub fn devices() -> Result<Vec<Device>> {
    // Without a sound service there are none.
    Connection::open().map_or(Ok(Vec::new()), |mut connection| connection.devices())
}

#[derive(Default)]
struct Inbox {
    /// Each with its rate.
    parts: Vec<(Vec<f32>, u32)>,
    has_ended: bool,
}

#[derive(Default)]
struct Deck {
    queue: Queue,
    is_paused: bool,
    /// The device's, once it is open.
    sample_rate: Option<u32>,
}

/// One thread runs it, and any other feeds and steers it.
#[derive(Default)]
pub struct Player {
    inbox: Mutex<Inbox>,
    arrival: Condvar,
    /// Never held for longer than a copy, since the device's thread waits for it.
    deck: Mutex<Deck>,
}

struct Feed<'a>(&'a Player, &'a Control);

impl Supply for Feed<'_> {
    fn fill(&self, samples: &mut [f32]) {
        let deck = &mut *self.0.deck.lock();
        deck.queue.take(samples, deck.is_paused || self.1.is_cancelled());
    }
}

impl Player {
    pub fn push(&self, samples: Vec<f32>, sample_rate: u32) {
        self.inbox.lock().parts.push((samples, sample_rate));
        self.arrival.notify_one();
    }

    /// No more samples will come.
    pub fn end(&self) {
        self.inbox.lock().has_ended = true;
    }

    pub fn set_paused(&self, is_paused: bool) {
        self.deck.lock().is_paused = is_paused;
    }

    /// The seconds of the stream that have been heard.
    pub fn position(&self) -> f64 {
        let deck = self.deck.lock();
        deck.sample_rate.map_or(0.0, |rate| deck.queue.heard() as f64 / f64::from(rate))
    }

    /// Blocks until all has been heard, or `control` is cancelled.
    pub fn run(&self, device: Option<&str>, control: &Control) -> Result<()> {
        let outcome = self.play(device, &Feed(self, control), control);
        self.inbox.lock().parts.clear();
        self.deck.lock().queue.clear();
        outcome
    }

    fn play(&self, device: Option<&str>, feed: &Feed, control: &Control) -> Result<()> {
        control.check()?;
        // The device keeps its own rate, since miniaudio's resampler is a poor one.
        let mut connection = Connection::open()?;
        let mut timing = connection.start(device, None, feed)?;
        if !SAMPLE_RATES.contains(&timing.sample_rate) {
            connection = Connection::open()?;
            timing = connection.start(device, Some(FALLBACK_RATE), feed)?;
        }
        let Timing { sample_rate, delay } = timing;
        let mut deck = self.deck.lock();
        (deck.sample_rate, deck.queue.delay) = (Some(sample_rate), delay);
        drop(deck);

        let mut conversion = (sample_rate, Resampler::new(sample_rate, sample_rate)?);
        let (mut asked, mut idle_polls) = (0, 0);
        loop {
            let (parts, has_ended) = self.next_parts();
            for (samples, rate) in parts {
                control.check()?;
                if rate != conversion.0 {
                    self.enqueue(conversion.1.flush()?);
                    conversion = (rate, Resampler::new(rate, sample_rate)?);
                }
                self.enqueue(conversion.1.push(&samples)?);
            }
            if has_ended {
                self.enqueue(conversion.1.flush()?);
            }
            control.check()?;
            let queue = &self.deck.lock().queue;
            if has_ended && queue.silent_for() >= Some((LINGER * f64::from(sample_rate)) as u64) {
                return Ok(());
            }
            (asked, idle_polls) = (queue.asked, if queue.asked == asked { idle_polls + 1 } else { 0 });
            ensure!(idle_polls < MOST_IDLE_POLLS, Device, "The sound device has stopped. It may have been unplugged");
        }
    }

    /// Waits for one poll at most. Also gives whether they are the last.
    fn next_parts(&self) -> (Vec<(Vec<f32>, u32)>, bool) {
        let mut inbox = self.inbox.lock();
        if inbox.parts.is_empty() {
            self.arrival.wait_for(&mut inbox, POLL);
        }
        (std::mem::take(&mut inbox.parts), inbox.has_ended)
    }

    fn enqueue(&self, samples: Vec<f32>) {
        if !samples.is_empty() {
            self.deck.lock().queue.push(samples);
        }
    }
}
