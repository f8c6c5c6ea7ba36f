//! Whether a helper is worth having.
//!
//! On a busy machine the system sets a helper aside for milliseconds at a time, nearly always in the middle of a task,
//! and the leader can only wait. A helper that costs more in such waits than it saves rests for many times as long. So
//! an engine shrinks to the cores that are free, and grows again when others leave them.

use std::time::Duration;

/// A shorter wait is the ordinary end of a job, where tasks do not finish together.
const SHORTEST_STALL: Duration = Duration::from_micros(500);
/// So much of a helper's work pays for one unit of stalls.
const WORK_PER_STALL: u32 = 3;
/// Covers a stall now and then, such as when the host collects garbage.
const MOST_CREDIT: Duration = Duration::from_millis(10);
/// Stalls that are not paid for take about one part in this many of the leader's time, from all helpers together.
const REST_PER_STALL: u32 = 25;
/// A process that was suspended has seen no busy machine.
const LONGEST_REST: Duration = Duration::from_secs(1);

pub struct Record {
    helpers: u32,
    credit: Duration,
}

impl Record {
    /// For one of so many helpers.
    pub fn new(helpers: usize) -> Self {
        Self { helpers: helpers as u32, credit: MOST_CREDIT }
    }

    /// Notes a job in which the helper worked beside the leader and then kept it waiting. Gives how long to rest.
    pub fn note(&mut self, worked: Duration, waited_for: Duration) -> Duration {
        let stall = if waited_for < SHORTEST_STALL { Duration::ZERO } else { waited_for };
        let credit = self.credit + worked / WORK_PER_STALL;
        self.credit = credit.saturating_sub(stall).min(MOST_CREDIT);
        (stall.saturating_sub(credit) * REST_PER_STALL * self.helpers).min(LONGEST_REST)
    }
}
