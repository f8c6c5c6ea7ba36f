use std::{
    sync::{
        Barrier,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use breeze_error::{ErrorCode, Result, error};

use super::{Record, Tasks, Team};

fn each(work: impl Fn(usize) + Sync) -> impl Fn(&mut Tasks<'_>) -> Result<()> + Sync {
    move |tasks| {
        tasks.for_each(&work);
        Ok(())
    }
}

#[test]
fn every_task_of_every_job_is_done_once_with_more_threads_than_cores() {
    let mut team = Team::new(4 * breeze_system::available_cores());
    for job in 0..20_000 {
        let counts: Vec<_> = (0..job % 23).map(|_| AtomicUsize::new(0)).collect();
        let count = |task: usize| _ = counts[task - 5].fetch_add(1, Relaxed);
        let next = team.run(5..5 + counts.len(), None, &each(count));
        assert_eq!(next.unwrap(), 5 + counts.len());
        assert!(counts.iter().all(|count| count.load(Relaxed) == 1), "job {job}");
    }
}

#[test]
fn the_leader_does_not_wait_for_helpers_that_never_come() {
    let mut team = Team::new(3);
    team.shared.is_disbanded.store(true, Relaxed);
    team.helpers.iter().for_each(|helper| helper.thread().unpark());
    while !team.helpers.iter().all(|helper| helper.is_finished()) {
        thread::yield_now();
    }
    let done = AtomicUsize::new(0);
    team.run(0..100, None, &each(|_| _ = done.fetch_add(1, Relaxed))).unwrap();
    assert_eq!(done.into_inner(), 100);
}

#[test]
fn a_limit_keeps_helpers_out_until_it_is_lifted() {
    let mut team = Team::new(4);
    for threads in [1, 4, 2, 3] {
        team.limit(threads);
        // A helper that was looking for a task may still take one.
        while !team.shared.is_asleep.iter().all(|is_asleep| is_asleep.load(Relaxed)) {
            thread::yield_now();
        }
        let (all, joined) = (Barrier::new(threads), AtomicUsize::new(0));
        let work = |tasks: &mut Tasks<'_>| {
            joined.fetch_add(1, Relaxed);
            all.wait();
            tasks.for_each(|_| thread::sleep(Duration::from_micros(100)));
            Ok(())
        };
        team.run(0..50, None, &work).unwrap();
        assert_eq!((team.active(), joined.into_inner()), (threads, threads));
    }
}

#[test]
fn sleeping_helpers_wake_for_a_job_and_the_leader_outlasts_the_slowest() {
    let mut team = Team::new(3);
    while !team.shared.is_asleep.iter().all(|is_asleep| is_asleep.load(Relaxed)) {
        thread::yield_now();
    }
    let (leader, all_three, done) = (thread::current().id(), Barrier::new(3), AtomicUsize::new(0));
    let work = |tasks: &mut Tasks<'_>| {
        for _ in tasks {
            all_three.wait();
            if thread::current().id() != leader {
                thread::sleep(Duration::from_millis(20));
            }
            done.fetch_add(1, Relaxed);
        }
        Ok(())
    };
    team.run(0..3, None, &work).unwrap();
    assert_eq!(done.into_inner(), 3);
}

#[test]
fn a_job_past_its_deadline_has_done_exactly_the_tasks_before_the_one_that_it_names() {
    let (mut team, counts) = (Team::new(2), [(); 40].map(|()| AtomicUsize::new(0)));
    let slowly = |task: usize| {
        thread::sleep(Duration::from_millis(1));
        counts[task].fetch_add(1, Relaxed);
    };
    let (mut next, mut instalments) = (0, 0);
    while next < counts.len() {
        next = team.run(next..counts.len(), Some(Instant::now()), &each(slowly)).unwrap();
        instalments += 1;
        assert!(counts.iter().enumerate().all(|(task, count)| count.load(Relaxed) == usize::from(task < next)));
    }
    assert!(instalments >= counts.len() / 2, "each thread does one task past the deadline at most");
}

#[test]
fn a_failure_or_a_panic_on_a_helper_is_the_jobs_and_the_team_works_on() {
    let (mut team, leader) = (Team::new(2), thread::current().id());
    let failures: [(fn() -> _, _); 2] =
        [(|| Err(error!(Limit, "no")), ErrorCode::Limit), (|| panic!("no"), ErrorCode::Internal)];
    for (fail, code) in failures {
        let both = Barrier::new(2);
        let outcome = team.run(0..2, None, &|_| {
            both.wait();
            if thread::current().id() == leader { Ok(()) } else { fail() }
        });
        assert_eq!(outcome.unwrap_err().code, code);
    }
}

/// The share of the time that a helper rests, if it works and stalls for so many milliseconds in turn.
fn resting_share(worked: f64, stalled: f64) -> f64 {
    let (mut record, [worked, stalled]) =
        (Record::new(1), [worked, stalled].map(|ms| Duration::from_secs_f64(ms / 1e3)));
    let rest: Duration = (0..1000).map(|_| record.note(worked, stalled)).sum();
    rest.div_duration_f64(rest + (worked + stalled) * 1000)
}

#[test]
fn a_helper_rests_only_if_its_stalls_outweigh_its_work() {
    assert_eq!(resting_share(0.2, 0.2), 0.0, "the uneven ends of jobs");
    assert_eq!(resting_share(100.0, 4.0), 0.0, "a rare stall");
    assert!(resting_share(3.0, 3.0) > 0.85, "half a core");
}
