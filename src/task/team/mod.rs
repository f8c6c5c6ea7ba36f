//! Threads that help whichever thread runs a slice, the leader, with a job that is cut into tasks.
//!
//! The leader takes tasks itself, and then waits only for those that a helper has taken. So a helper that is slow,
//! asleep or set aside by the system does less of the job, and holds nobody up. The exception is one that is set aside
//! in the middle of a task: see `record.rs`.

mod record;
#[cfg(test)]
mod tests;

use std::{
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Ordering::*},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use breeze_error::{Error, Result};
use breeze_system::log;
use parking_lot::{Condvar, Mutex};
use record::Record;

/// How long a helper looks for the next job before it sleeps. It bridges the gap between two graphs or slices.
const HELPER_PATIENCE: Duration = Duration::from_millis(2);
/// After this long, a helper that is still looking lets any other thread have its core.
const HELPER_SPIN: Duration = Duration::from_micros(20);
/// How long the leader waits for a task before it sleeps. Few tasks take longer.
const LEADER_PATIENCE: Duration = Duration::from_millis(1);
/// That of libuv's threads, which run the same code.
const STACK_BYTES: usize = 8 << 20;

/// What each thread runs with the tasks that it takes.
type Work<'a> = dyn Fn(&mut Tasks<'_>) -> Result<()> + Sync + 'a;

struct Job<'a> {
    work: &'a Work<'a>,
    end: usize,
    deadline: Option<Instant>,
    /// The last tasks, if the deadline passed before anyone took them.
    put_off: AtomicUsize,
    failure: Mutex<Option<Error>>,
}

/// On a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Counter(AtomicUsize);

struct Shared {
    /// Tasks that nobody has taken. Taking one is what entitles a helper to read `job`.
    untaken: Counter,
    /// Tasks that helpers have finished. Each reports all of its own at once, as it leaves the job.
    finished: Counter,
    job: AtomicPtr<Job<'static>>,
    /// When the leader began to wait for helpers, in nanoseconds from `birth`; `u64::MAX` while it works.
    waiting_since: AtomicU64,
    birth: Instant,
    leader_is_asleep: AtomicBool,
    leader_bed: (Mutex<()>, Condvar),
    /// By helper: whether it wants waking for the next job.
    is_asleep: Vec<AtomicBool>,
    /// Only so many helpers, the first ones, take tasks.
    wanted: AtomicUsize,
    /// Whether a helper that keeps the leader waiting was set aside by the system.
    has_even_tasks: AtomicBool,
    is_disbanded: AtomicBool,
}

pub struct Team {
    shared: Arc<Shared>,
    helpers: Vec<JoinHandle<()>>,
}

/// The numbers of the tasks that one thread gets. Each must be done before the next is asked for.
pub struct Tasks<'a> {
    shared: &'a Shared,
    job: &'a Job<'a>,
    first: Option<usize>,
    /// With those that this thread has put off.
    taken: usize,
}

impl Iterator for Tasks<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        self.first.take().or_else(|| {
            if self.job.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                self.put_off_the_rest();
            }
            let left = self.shared.take()?;
            self.taken += 1;
            Some(self.job.end - left)
        })
    }
}

impl Tasks<'_> {
    fn put_off_the_rest(&mut self) {
        let left = self.shared.untaken.0.swap(0, SeqCst);
        self.job.put_off.fetch_add(left, Relaxed);
        self.taken += left;
    }
}

impl Team {
    /// Of `threads` threads with the leader. If the system grants fewer, it takes half of those: the host needs some too.
    pub fn new(threads: usize) -> Self {
        let team = Self::of_at_most(threads);
        let granted = team.threads();
        if granted >= threads {
            return team;
        }
        drop(team);
        Self::of_at_most(granted / 2)
    }

    fn of_at_most(threads: usize) -> Self {
        let wanted = threads.saturating_sub(1);
        let shared = Arc::new(Shared {
            untaken: Counter::default(),
            finished: Counter::default(),
            job: AtomicPtr::default(),
            waiting_since: AtomicU64::new(u64::MAX),
            birth: Instant::now(),
            leader_is_asleep: AtomicBool::new(false),
            leader_bed: Default::default(),
            is_asleep: (0..wanted).map(|_| AtomicBool::new(false)).collect(),
            wanted: AtomicUsize::new(wanted),
            has_even_tasks: AtomicBool::new(true),
            is_disbanded: AtomicBool::new(false),
        });
        let start = |number| {
            let (shared, builder) = (shared.clone(), thread::Builder::new().name("breeze-helper".into()));
            let started = builder.stack_size(STACK_BYTES).spawn(move || shared.help(number));
            started.inspect_err(|cause| log!("only {} of {threads} threads could start: {cause}", number + 1)).ok()
        };
        Self { helpers: (0..wanted).map_while(start).collect(), shared }
    }

    /// For tasks that end milliseconds apart by their nature. Its helpers never rest.
    pub fn for_uneven_tasks(self) -> Self {
        self.shared.has_even_tasks.store(false, Relaxed);
        self
    }

    pub fn threads(&self) -> usize {
        self.helpers.len() + 1
    }

    /// The threads that take part in a job, under the present [`Self::limit`].
    pub fn active(&self) -> usize {
        self.helpers.len().min(self.shared.wanted.load(Relaxed)) + 1
    }

    /// Has the other helpers sleep, and so leave their cores to other work.
    pub fn limit(&mut self, threads: usize) {
        self.shared.wanted.store(threads.saturating_sub(1), SeqCst);
    }

    /// Has `tasks` done, in order of their numbers, and gives the first that was not. That is their end, unless the
    /// deadline passed. `work` runs once on each thread that joins in, and must do every task that it is given.
    pub fn run(&mut self, tasks: Range<usize>, deadline: Option<Instant>, work: &Work<'_>) -> Result<usize> {
        if tasks.is_empty() {
            return Ok(tasks.end);
        }
        let (shared, job) = (
            &*self.shared,
            Job { work, end: tasks.end, deadline, put_off: AtomicUsize::new(0), failure: Mutex::new(None) },
        );
        shared.job.store((&raw const job).cast_mut().cast(), Relaxed);
        shared.waiting_since.store(u64::MAX, Relaxed);
        shared.finished.0.store(0, Relaxed);
        shared.untaken.0.store(tasks.len() - 1, SeqCst);
        let helpers = self.helpers.iter().zip(&shared.is_asleep).take(self.active() - 1);
        for (helper, is_asleep) in helpers.filter(wants_waking).take(tasks.len() - 1) {
            is_asleep.store(false, Relaxed);
            helper.thread().unpark();
        }
        shared.await_helpers(tasks.len() - shared.work_on(&job, tasks.start));
        job.failure.into_inner().map_or(Ok(tasks.end - job.put_off.into_inner()), Err)
    }
}

fn wants_waking((_, is_asleep): &(&JoinHandle<()>, &AtomicBool)) -> bool {
    is_asleep.load(SeqCst)
}

impl Drop for Team {
    fn drop(&mut self) {
        self.shared.is_disbanded.store(true, SeqCst);
        self.helpers.iter().for_each(|helper| helper.thread().unpark());
        self.helpers.drain(..).for_each(|helper| drop(helper.join()));
    }
}

impl Shared {
    /// Takes a task, and gives how many were left with it.
    fn take(&self) -> Option<usize> {
        self.untaken.0.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).ok()
    }

    /// Gives the number of tasks taken. It never unwinds, so that the leader outlasts the job's helpers.
    fn work_on(&self, job: &Job<'_>, first: usize) -> usize {
        let mut tasks = Tasks { shared: self, job, first: Some(first), taken: 1 };
        let outcome = catch_unwind(AssertUnwindSafe(|| (job.work)(&mut tasks)));
        if let Err(error) = outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic))) {
            job.failure.lock().get_or_insert(error);
        }
        // Tasks are left only if the work failed.
        tasks.put_off_the_rest();
        tasks.taken
    }

    fn await_helpers(&self, tasks: usize) {
        let are_done = || self.finished.0.load(SeqCst) == tasks;
        if are_done() {
            return;
        }
        let since = self.birth.elapsed();
        self.waiting_since.store(since.as_nanos() as u64, Relaxed);
        while self.birth.elapsed() < since + LEADER_PATIENCE {
            if are_done() {
                return;
            }
            std::hint::spin_loop();
        }
        let (bed, alarm) = &self.leader_bed;
        let mut in_bed = bed.lock();
        self.leader_is_asleep.store(true, SeqCst);
        alarm.wait_while(&mut in_bed, |()| !are_done());
        self.leader_is_asleep.store(false, SeqCst);
    }

    fn help(&self, number: usize) {
        let mut record = Record::new(self.is_asleep.len());
        while let Some(left) = self.await_task(number) {
            let began = self.birth.elapsed();
            // SAFETY: the leader stored this job before it offered the task that was just taken, and keeps it alive
            // until `finished` counts that task.
            let job = unsafe { &*self.job.load(Relaxed) };
            let taken = self.work_on(job, job.end - left);
            let (waiting_since, ended) = (Duration::from_nanos(self.waiting_since.load(Relaxed)), self.birth.elapsed());
            self.finished.0.fetch_add(taken, SeqCst);
            if self.leader_is_asleep.load(SeqCst) {
                drop(self.leader_bed.0.lock());
                self.leader_bed.1.notify_one();
            }
            let rest = record.note(waiting_since.min(ended).saturating_sub(began), ended.saturating_sub(waiting_since));
            if self.has_even_tasks.load(Relaxed) {
                self.rest_until(ended + rest);
            }
        }
    }

    /// `None` once the team is disbanded.
    fn await_task(&self, number: usize) -> Option<usize> {
        let mut since = Instant::now();
        loop {
            let is_wanted = || number < self.wanted.load(SeqCst);
            if let Some(left) = is_wanted().then(|| self.take()).flatten() {
                return Some(left);
            }
            if self.is_disbanded.load(SeqCst) {
                return None;
            }
            match since.elapsed() {
                waited if waited < HELPER_SPIN => std::hint::spin_loop(),
                waited if waited < HELPER_PATIENCE && is_wanted() => thread::yield_now(),
                _ => {
                    self.is_asleep[number].store(true, SeqCst);
                    if self.untaken.0.load(SeqCst) == 0 || !is_wanted() {
                        thread::park();
                    }
                    self.is_asleep[number].store(false, Relaxed);
                    since = Instant::now();
                }
            }
        }
    }

    /// `end` counts from `birth`.
    fn rest_until(&self, end: Duration) {
        while let Some(left) = end.checked_sub(self.birth.elapsed()).filter(|_| !self.is_disbanded.load(SeqCst)) {
            thread::park_timeout(left);
        }
    }
}
